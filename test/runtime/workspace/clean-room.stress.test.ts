// The clean room of a user who is not root, with each permission and each kind of bubblewrap.
import { describe, expect, test } from 'vitest';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { checkout, editableVenv, withBubblewrap } from '../../support/worktrees.ts';

/** In a user namespace, root becomes a user with its files and none of its powers. */
const WITHOUT_ROOT = process.getuid() === 0 ? ['unshare', '--user', '--map-user=1000', '--map-group=1000'] : [];

describe.skipIf(noSandbox).each([
  ['auto', 'whole'],
  ['auto', 'without overlays'],
  ['full', 'whole'],
  ['full', 'without overlays'],
  ['full', 'broken'],
])('a throwaway room with --permission %s and bubblewrap %s', (permission, bubblewrap) => {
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
});
