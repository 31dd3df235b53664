import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { LARGER_JOBS } from '../support/larger-jobs.ts';
import { inFolder, programOf } from '../support/program.ts';
import { project, times } from '../support/project.ts';
import { IS_THOROUGH, sampleOf } from '../support/sampling.ts';

const DYING = programOf('crash-at-commit', 'dying-job');
const run = (work, ...args) => promisify(execFile)(process.execPath, [DYING, ...args.map(String)], inFolder(work));

test.each(Object.keys(LARGER_JOBS))(
  'a %s that is killed at any commit resumes, and repeats nothing',
  { timeout: IS_THOROUGH ? 1_800_000 : 600_000 },
  async (name) => {
    const { files, setUp = 'true', model, ledger, probe, expected } = LARGER_JOBS[name];
    function fresh() {
      // The ledger lies outside the workspace.
      const work = project(files, 'full');
      work.sh(setUp);
      return work;
    }
    const commits = Number((await run(fresh(), 'never', 0, name)).stdout);
    expect(commits).toBeGreaterThan(20);

    // Before the first there is no run to resume.
    const all = times(commits, (number) => [
      ['before', number],
      ['after', number],
    ])
      .flat()
      .slice(1);
    await pLimit(2).map(sampleOf(all, 3), async ([side, number]) => {
      const work = fresh();
      // Runs side by side do not always take the same number of commits.
      const death = await run(work, side, number, name).catch((error) => error);
      if (number < commits - 10) expect(death.signal).toBe('SIGKILL');
      const { report } = await work.resume([], { model: model(work.folder) });
      const found = [
        report.outcome,
        (work.read('../ledger') ?? '').trim().split('\n').sort(),
        work.sh(probe).trim().split(/\s+/).join(' '),
      ];
      expect(found, `${side} commit ${number} of ${commits}: ${report.reason}`).toEqual(['done', ledger, expected]);
      if (name === 'team') expect([report.findings.team.tasks.length, report.children]).toEqual([1, 2]);
    });
  },
);
