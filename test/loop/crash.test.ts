import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { tempPathFor } from '../../src/workspace/files/text-file.ts';
import { commitsOf, expectResumeAfterCrash } from '../support/crash-sweep.ts';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { CHECK, ledgerModel } from '../support/ledger-job.ts';
import { inFolder, programOf } from '../support/program.ts';
import { isRunning, news, project, until } from '../support/project.ts';
import { sampleOf } from '../support/sampling.ts';

const DYING = programOf('crash-at-commit', 'dying-run');

test('a crash at a sample of the commits resumes to the same files with no effect repeated', async () => {
  for (const [index, number] of sampleOf(commitsOf(DYING), 4).entries())
    await expectResumeAfterCrash(DYING, index % 2 ? 'after' : 'before', number);
});

describe('a process that is killed in the middle of a command', () => {
  const SLOW = 'echo paid >> ledger; echo receipt; setsid sleep 60 & echo $! > escaped; echo $$ > shell; sleep 60';

  async function killed(files = {}, before = []) {
    // A sandbox would take all its processes with it, so that none could escape.
    const work = project(files, 'full');
    const server = await endpoint([...before, runs(SLOW), says('Done.')]);
    const { child, ended } = work.spawnCli(['run', 'Pay.', ...server.flags]);
    await until(() => work.read('shell') && work.sh('grep -rl ^receipt "$LONGREIN_HOME"/runs/*/outputs || true'));
    child.kill('SIGKILL');
    await ended;
    return { work, server };
  }

  test('takes its command with it, and resume ends what escaped, shows the output and repeats nothing', async () => {
    const { work, server } = await killed();
    await until(() => !isRunning(work.read('shell')));
    expect((await work.cli('runs')).stdout).toContain('crashed');
    expect(isRunning(work.read('escaped'))).toBe(true);

    expect((await work.cli('resume', 'last')).code).toBe(0);
    const [before, after] = server.requests.map(({ body }) => body.messages);
    expect(after.slice(0, before.length)).toEqual(before);
    expect(after.at(-2).content).toMatch(/^Interrupted, outcome unknown.*\nreceipt$/s);
    expect(after.at(-1).content).toMatch(/after step 1.*crashed.*bash call was interrupted/s);
    expect(isRunning(work.read('escaped'))).toBe(false);
    expect(work.read('ledger')).toBe('paid\n');
  });

  test('is told on resume what changed on disk meanwhile, and nothing that it changed itself before', async () => {
    const { work } = await killed({ 'edited.txt': 'a', 'removed.txt': 'a', 'mine.txt': 'a' }, [
      runs('echo b > mine.txt; sleep 0.05'),
    ]);
    work.write('edited.txt', 'b');
    rmSync(work.path('removed.txt'));
    const { requests } = await work.resume(['Done.']);
    expect(news(requests[0])).toMatch(/<changes>.*edited\.txt.*removed\.txt \(deleted\)/s);
    expect(news(requests[0])).not.toContain('mine.txt');
  });

  test('can be cancelled, which ends what it left behind', async () => {
    const { work } = await killed();
    expect((await work.cli('cancel', 'last')).code).toBe(0);
    expect(isRunning(work.read('escaped'))).toBe(false);
    expect(JSON.parse((await work.cli('show', 'last', '--json')).stdout).cause).toBe('cancelled');
  });
});

test('the draft of a write that a crash cut short is cleared away', async () => {
  const work = project({ 'notes.txt': 'x\n' });
  expect(spawnSync(process.execPath, [DYING, 'after', 'edit'], inFolder(work)).signal).toBe('SIGKILL');
  work.write(tempPathFor(work.path('notes.txt')), 'half');
  await work.resume([], { model: ledgerModel(work.folder), settings: { verify: CHECK, maxSteps: 1 } });
  expect(readdirSync(work.folder).sort()).toEqual(['ledger', 'notes.txt']);
  expect(work.read('notes.txt')).toBe('x\n');
});
