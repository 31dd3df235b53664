import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mine, opening, saving } from '../support/memory.ts';
import { project } from '../support/project.ts';

const edit = (work, path, EDITOR) => work.spawnCli(['memory', 'edit', path], { env: { EDITOR } }).ended;
const listed = async (work, ...flags) =>
  (await work.cli('memory', 'list', '--json', ...flags)).stdout.match(/(?<="path":")[^"]+/g) ?? [];

test('edit makes an entry that is not there yet, for its owner alone, and the next run has it', async () => {
  const work = project();
  await edit(work, 'user/preferences.md', 'echo Use tabs. >');
  await edit(work, 'project/ports.md', 'echo The port is 81. >');
  expect(await listed(work)).toEqual(expect.arrayContaining(['user/preferences.md', 'project/ports.md']));
  expect(statSync(work.path('../data/memory/user/preferences.md')).mode & 0o777).toBe(0o600);
  expect(await opening(work)).toContain('Use tabs.');
});

test('edit keeps the earlier version', async () => {
  const work = project(mine({ 'style.md': 'Use tabs.' }));
  await edit(work, 'user/style.md', 'sed -i.old s/tabs/spaces/');
  expect((await work.cli('memory', 'show', 'user/style.md', '--history')).stdout).toMatch(/spaces.*Version 1.*tabs/s);
});

test.each([
  ['saves nothing', 'true', 0, 'The file is empty'],
  ['fails', 'false', 1, 'The file is empty'],
  ['is not set', '', 2, 'EDITOR is not set'],
])('edit leaves no entry if the editor %s', async (_, editor, code, words) => {
  const work = project();
  expect(await edit(work, 'user/new.md', editor)).toMatchObject({ code, stderr: expect.stringContaining(words) });
  expect(await listed(work)).toEqual([]);
});

test("list shows one scope, and proposals count as the user's", async () => {
  const work = project(mine({ 'old.md': 'Use npm.' }));
  await work.calls(saving('Port', 'It is 81.'), saving('Tabs', 'Use tabs.', { scope: 'user' }));
  expect(await listed(work, '--scope', 'user')).toEqual(['user/old.md', 'proposed/tabs.md']);
  expect(await listed(work, '--scope', 'project')).toEqual([expect.stringMatching(/^project\/.*port\.md$/)]);
  expect((await work.cli('memory', 'list', '--scope', 'team')).stderr).toBe(
    'There are no entries in the scope team.\n',
  );
});

test('list refuses an unknown scope, even when memory is empty', async () => {
  expect(await project().cli('memory', 'list', '--scope', 'mine')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('expected one of'),
  });
});
