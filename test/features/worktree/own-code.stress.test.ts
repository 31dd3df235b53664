// The check of a worktree or a fork runs its own code, however the way to the checkout's is written.
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { cast, taskOf } from '../../support/jobs.ts';
import { bash, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { checkout, editableVenv, withBubblewrap } from '../../support/worktrees.ts';

const FIX = 'echo > src/shop.py; echo > packages/lib/index.js';

/** Each check fails on the checkout's code, and passes after `FIX`. */
function brokenShop(permission) {
  const files = {
    'src/shop.py': 'raise SystemExit(1)\n',
    'packages/lib/index.js': 'process.exit(1)\n',
    '.gitignore': '.venv\nnode_modules\n*.local\n',
  };
  const work = checkout(files, { 'node_modules/.keep': '' }, permission);
  work.write('run.local', `python3 "$(echo ${work.base})/work/src/shop.py"`);
  work.sh('ln -s ../packages/lib node_modules/relative; ln -s "$PWD/packages/lib" node_modules/absolute');
  editableVenv(work, '.venv');
  editableVenv(work, '../outside');
  work.env.LONGREIN_MOUNT = work.path('../outside');
  work.env.SHOP = work.path('src/shop.py');
  const checks = [
    '.venv/bin/shop',
    `${work.folder}/.venv/bin/python -c 'import shop'`,
    `${work.path('../outside')}/bin/python -c 'import shop'`,
    'python3 "$SHOP"',
    `node -e 'require("relative"), require("absolute")'`,
  ];
  // Only a mount can redirect a path that is put together while the check runs.
  return { work, verify: [...checks, 'sh run.local'].join(' && '), withoutMounts: checks.join(' && ') };
}

const COMPETE = {
  'Do the job': [call('agent', { task: 'Try.', attempts: 2 })],
  'Try.': [(request) => bash(taskOf(request).includes('helper-2') ? FIX : 'touch other')],
};

describe.skipIf(noSandbox).each([
  ['auto', 'whole'],
  ['full', 'whole'],
  ['full', 'broken'],
])('with --permission %s and bubblewrap %s', (permission, bubblewrap) => {
  function shop() {
    const { work, verify, withoutMounts } = brokenShop(permission);
    withBubblewrap(work, bubblewrap);
    return { work, verify: bubblewrap === 'broken' ? withoutMounts : verify };
  }

  test('--worktree is checked on its own code', async () => {
    const { work, verify } = shop();
    const { report } = await work.run(steps([bash(FIX)]), { settings: { worktree: true, verify } });
    expect([report.outcome, work.sh('git status --short')]).toEqual(['done', '']);
  });

  test.each([false, true])('competing helpers are checked on their own code (--worktree: %s)', async (worktree) => {
    const { work, verify } = shop();
    const { report, results } = await work.run(cast(COMPETE), { settings: { worktree, verify } });
    expect([report.outcome, results[0].text]).toEqual([
      'done',
      expect.stringContaining('helper-2 was chosen by the check'),
    ]);
  });

  test('a fork is checked on its own code', async () => {
    const { work, verify } = shop();
    await work.run([bash('true')], { settings: { verify, maxSteps: 1 } });
    const { flags } = await endpoint([runs(FIX), says('Done.')]);
    const forked = await work.cli('fork', 'last', '--at', '1', '--into', '../fork', '--max-steps', '9', ...flags);
    expect([forked.code, work.sh('git status --short')], forked.stderr).toEqual([0, '']);
  });
});

test("the set-up may copy from the checkout, and installs into the worktree's environment", async () => {
  // This checkout lies in /tmp, which a sandbox replaces.
  const work = checkout({ '.gitignore': '.venv\ndata\n', 'src/shop.py': '' }, { 'data/rows': 'rows' }, 'full');
  editableVenv(work, '.venv');
  const install = `${work.folder}/.venv/bin/python -c 'import sys; open(sys.prefix + "/new", "w")'`;
  const settings = { worktree: true, setup: `cp -r ${work.folder}/data . && ${install}` };
  const { results } = await work.run(steps([bash('cat data/rows .venv/new')]), { settings });
  expect([results[0].text, work.read('.venv/new')]).toEqual(['rows', undefined]);
});

test("a helper's set-up installs into its own environment", async () => {
  const work = checkout({ '.gitignore': '.venv\n', 'src/shop.py': '' });
  editableVenv(work, '.venv');
  const setup = `${work.folder}/.venv/bin/python -c 'import sys; open(sys.prefix + "/installs", "a").write("x")'`;
  await work.run(cast({ 'Do the job': [call('agent', { task: 'Help.' })] }), { settings: { setup } });
  expect(work.read('.venv/installs')).toBe('x');
});
