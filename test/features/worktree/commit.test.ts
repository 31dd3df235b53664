import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bash, steps } from '../../support/project.ts';
import { limit, TIMED } from '../../support/time-limits.ts';
import { checkout } from '../../support/worktrees.ts';

const MAKE = () => steps([bash('echo x > model.bin')]);
const onBranch = (work, { id }) => work.sh(`git ls-tree --name-only longrein/${id} model.bin`);

function filtered(filter) {
  const work = checkout({ '.gitattributes': '*.bin filter=own\n' });
  work.sh(`git config filter.own.clean '${filter}'; git config filter.own.required true`);
  return work;
}

test('the commit is waited for past --timeout, and after another feature has failed to close', TIMED, async () => {
  const work = filtered(`sleep ${limit(1.2)}; cat`);
  const features = [{ name: 'faulty', onClose: () => Promise.reject(new Error('No.')) }];
  const { report } = await work.run(MAKE(), { settings: { worktree: true, timeout: `${limit(1)}s` }, features });
  expect([report.outcome, onBranch(work, report)]).toEqual(['done', 'model.bin\n']);
});

test('a commit that fails fails the run, gc keeps the work, and resuming commits it', async () => {
  const work = filtered('false');
  const { report } = await work.run(MAKE(), { settings: { worktree: true } });
  expect(report).toMatchObject({
    outcome: 'failed',
    cause: 'commit-failed',
    reason: expect.stringContaining(report.folder),
  });
  await work.cli('gc', '--quota', '1kB');
  expect(existsSync(`${report.folder}/model.bin`)).toBe(true);
  work.sh('git config filter.own.clean cat');
  expect([(await work.resume([])).report.outcome, onBranch(work, report)]).toEqual(['done', 'model.bin\n']);
});
