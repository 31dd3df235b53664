import { execFileSync, spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { CHECK, ledgerModel } from '../support/ledger-job.ts';
import { inFolder, programOf } from '../support/program.ts';
import { project } from '../support/project.ts';
import { IS_THOROUGH } from '../support/thorough.ts';

const DYING = programOf('crash-at-commit', 'dying-run-sweep');

describe('a crash at every commit of the journal', () => {
  test.each(['before', 'after'])(
    '%s it, resumes to the same files with no effect repeated',
    { timeout: 300_000 },
    async (side) => {
      const commits = Number(execFileSync(process.execPath, [DYING], inFolder(project({ 'notes.txt': 'x\n' }))));
      expect(commits).toBeGreaterThan(20);

      // Each commit on one of its sides, unless `npm run test:crash` asks for both.
      const stride = IS_THOROUGH ? 1 : 2;
      for (let number = side === 'before' ? 1 : stride; number <= commits; number += stride) {
        const work = project({ 'notes.txt': 'x\n' });
        expect(spawnSync(process.execPath, [DYING, side, String(number)], inFolder(work)).signal).toBe('SIGKILL');
        const options = { model: ledgerModel(work.folder), settings: { verify: CHECK } };
        const neverBegan = side === 'before' && number === 1;
        const { report, events } = await (neverBegan ? work.run([], options) : work.resume([], options));

        const files = Object.fromEntries(
          work
            .sh('find . -type f')
            .trim()
            .split('\n')
            .map((name) => [name, work.read(name)]),
        );
        files['./ledger'] = files['./ledger'].trim().split('\n').sort();
        const expected = {
          './ledger': ['four', 'one', 'three', 'two'],
          './notes.txt': 'x+\n',
          './new/file.txt': 'made\n',
        };
        expect(files, `${side} commit ${number}`).toEqual(expected);
        expect(report.outcome).toBe('done');
        expect(report.findings.changes.map(({ path }) => path).sort()).toEqual(['ledger', 'new/file.txt', 'notes.txt']);
        expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
      }
    },
  );
});
