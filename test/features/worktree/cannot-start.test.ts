import { expect, onTestFinished, test } from 'vitest';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { until } from '../../support/project.ts';
import { checkout } from '../../support/worktrees.ts';

const leftOver = (work) =>
  work.sh(
    `git branch --list 'longrein/*'; git worktree list | tail -n +2; ls ${work.home}/worktrees 2>/dev/null || true`,
  );

const MISTAKES = [
  [['--verify', 'no-such-runner'], 'no-such-runner: command not found'],
  [['--setup', 'cat missing-list'], 'missing-list: No such file'],
  [['--mount', 'nowhere'], '--mount nowhere'],
];

test.for(
  MISTAKES.flatMap(([flags, reason]) => [
    [flags, reason],
    [[...flags, '--detach'], reason],
  ]),
)('a run with %j says why it cannot start, and leaves no branch', async ([flags, reason]) => {
  const [work, server] = [checkout({ a: '' }), await endpoint([])];
  const { code, stdout, stderr } = await work.cli('run', 'Go.', '--worktree', ...flags, ...server.flags);
  expect([code, stdout, stderr, leftOver(work)]).toEqual([2, '', expect.stringContaining(reason), '']);
  expect(stderr).not.toContain('longrein resume');
});

test('--detach waits for the set-up, and not for the work', async () => {
  const work = checkout({ a: '' }, {}, 'full');
  const server = await endpoint([runs('until [ -f ~/finish ]; do sleep 0.02; done'), says('Done.')]);
  const setup = 'until [ -f ~/ready ]; do sleep 0.02; done';
  const { child, seen, ended } = work.spawnCli(['run', 'Go.', '--detach', '--setup', setup, ...server.flags]);
  onTestFinished(() => work.cli('cancel', 'last'));
  await until(() => seen.stderr.includes('is being set up'));
  expect([child.exitCode, seen.stdout]).toEqual([null, '']);
  work.write('../ready', '');
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\w{10}\n$/) });
  work.write('../finish', '');
  expect(await work.cli('attach', 'last')).toMatchObject({ code: 0, stdout: 'Done.\n' });
});

test('a run that has worked keeps its branch when a later set-up fails', async () => {
  const work = checkout({ a: '' });
  const { report } = await work.run(['Done.'], { settings: { worktree: true } });
  const resumed = await work.resume([], { message: 'More.', settings: { setup: 'false' } });
  expect([resumed.report.cause, leftOver(work)]).toEqual([
    'settings',
    expect.stringContaining(`longrein/${report.id}`),
  ]);
});
