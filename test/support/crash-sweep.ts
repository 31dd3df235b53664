// Kills a real process at one commit of the journal, resumes its run, and checks the result.
import { execFileSync, spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { CHECK, ledgerModel } from './ledger-job.ts';
import { inFolder } from './program.ts';
import { project, times } from './project.ts';

/** The numbers of the job's commits. `program` is crash-at-commit.ts, built. */
export function commitsOf(program) {
  const commits = Number(execFileSync(process.execPath, [program], inFolder(project({ 'notes.txt': 'x\n' }))));
  expect(commits).toBeGreaterThan(20);
  return times(commits, (number) => number);
}

export async function expectResumeAfterCrash(program, side, number) {
  const work = project({ 'notes.txt': 'x\n' });
  expect(spawnSync(process.execPath, [program, side, String(number)], inFolder(work)).signal).toBe('SIGKILL');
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
