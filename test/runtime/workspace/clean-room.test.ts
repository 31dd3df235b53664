import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defineFeature } from '../../../src/index.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { COMMIT } from '../../support/jobs.ts';
import { project } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { checkout, editableVenv, withBubblewrap } from '../../support/worktrees.ts';

/** In a user namespace, root becomes a user with its files and none of its powers. */
const WITHOUT_ROOT = process.getuid() === 0 ? ['unshare', '--user', '--map-user=1000', '--map-group=1000'] : [];

/** Runs each command in one throwaway room, and returns what they print, the room, and what the last wrote to `report`. */
async function inThrowawayRoom(work, commands, settings = {}) {
  const seen = { outputs: [], room: undefined, report: '' };
  const probe = defineFeature({
    name: 'probe',
    async onStart({ host }) {
      const room = await host.workspace.openCleanRoom({ isThrowaway: true });
      for (const command of commands(host.workspace.root))
        seen.outputs.push((await host.run(command, { room, timeoutMs: 20_000 })).output.trim());
      Object.assign(seen, { room, report: work.read(`${room.writtenTo}/report`) });
      await room.close();
    },
  });
  const { report } = await work.run(['Done.'], { features: [probe], settings });
  expect(report.reason).toBe('The model finished.');
  return { ...seen, folder: report.folder };
}

describe.skipIf(noSandbox).each([
  ['auto', 'whole', /upper$|copy$/],
  ['auto', 'without overlays', /copy$/],
  ['full', 'whole', /upper$|copy$/],
  ['full', 'without overlays', /copy$/],
  ['full', 'broken', /copy$/],
])('a throwaway room with --permission %s and bubblewrap %s', (permission, bubblewrap, writtenTo) => {
  test.each([false, true])('runs its own code by every path, and changes nothing (worktree: %s)', async (worktree) => {
    const work = project({ 'src/shop.py': 'print("real")', 'lib/old': '', '.gitignore': '.venv' }, permission);
    work.sh(`git init -q; ${COMMIT} Start`);
    editableVenv(work, '.venv');
    withBubblewrap(work, bubblewrap);
    const seen = await inThrowawayRoom(
      work,
      (root) => [
        `echo 'print("view")' > src/shop.py; rm -r lib; mkdir lib; ls lib; git status --short; echo passed > report`,
        '.venv/bin/shop',
        `${root}/.venv/bin/python -c 'import shop'`,
        `cd ${work.folder}/src && python3 shop.py`,
      ],
      { worktree },
    );
    expect(seen.outputs.slice(1)).toEqual(['view', 'view', 'view']);
    expect(seen.outputs[0]).toMatch(/^D lib\/old\n M src\/shop.py$/);
    expect([seen.report, seen.room.writtenTo]).toEqual(['passed\n', expect.stringMatching(writtenTo)]);
    expect(seen.room.root === seen.folder).toBe(bubblewrap !== 'broken');
    for (const folder of [work.folder, seen.folder]) expect(work.sh(`git -C ${folder} status --short`)).toBe('');
    expect(work.sh(`ls ${dirname(seen.room.writtenTo)} 2>/dev/null || true`)).toBe('');
  });

  test('serves a user who is not root, and is removed although the check locks its folders', async () => {
    const check = 'mkdir -p cache/in; chmod a-w cache; .venv/bin/shop; for t in tests/*.sh; do sh $t || exit; done';
    const files = { 'src/shop.py': 'print(1)', 'tests/old.sh': 'true', '.gitignore': '.venv\ncache' };
    const work = checkout(files, {}, permission);
    editableVenv(work, '.venv');
    withBubblewrap(work, bubblewrap);
    const change = `echo 'print(2)' > src/shop.py; echo 'test $(.venv/bin/shop) = 2' > tests/new.sh`;
    const { flags } = await endpoint([runs(change), says('Done.')]);
    const args = ['run', 'Print 2.', '--verify', check, ...flags];
    const { code, stderr } = await work.spawnCli(args, { through: WITHOUT_ROOT }).ended;
    const leftOver = work.sh(`chmod -R u+w cache; find ${work.home} -name 'room-*'`);
    expect([code, work.read('src/shop.py'), leftOver], stderr).toEqual([0, 'print(2)\n', '']);
    // Only the old code in the room can make the new test fail.
    expect(JSON.parse((await work.cli('show', 'last', '--json')).stdout).proof.proved).toBe(true);
  });

  test("works where the workspace holds Longrein's data", async () => {
    const work = project({ a: 'real' }, permission);
    work.env.LONGREIN_HOME = work.path('data');
    withBubblewrap(work, bubblewrap);
    const { outputs } = await inThrowawayRoom(work, () => ['echo view > a; cat a']);
    expect([outputs, work.read('a')]).toEqual([['view'], 'real']);
  });
});

describe.skipIf(noSandbox).each(['whole', 'without overlays'])('with bubblewrap %s', (bubblewrap) => {
  test('a throwaway room hides what a rule denies', async () => {
    const work = project({ key: 'SECRET', 'keys/a': 'SECRET' }, 'auto');
    withBubblewrap(work, bubblewrap);
    const { outputs } = await inThrowawayRoom(
      work,
      () => ['grep -rs SECRET . "$(dirname "$__script")"/room-*; echo end'],
      {
        deny: ['read(key)', 'read(keys)'],
      },
    );
    expect(outputs).toEqual(['end']);
  });
});
