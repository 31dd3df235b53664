import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defineFeature } from '../../../src/index.ts';
import { COMMIT } from '../../support/jobs.ts';
import { project } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { editableVenv, withBubblewrap } from '../../support/worktrees.ts';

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
