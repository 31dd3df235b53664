import { expect, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { BUILTINS } from '../../src/builtins.ts';
import { loadExtensions } from '../../src/extensions/installed.ts';
import { settingsSchema } from '../../src/runtime/features.ts';
import { loadSettings } from '../../src/settings/trust.ts';
import { project } from '../support/project.ts';

const siteIn = ({ folder, env }) => createAppContext({ folder, env: { ...env, LONGREIN_PERMISSION: undefined } });

async function settingsWith(folders, users, trust = false) {
  const work = project({ 'longrein.yaml': folders, '../.config/longrein/longrein.yaml': users });
  return loadSettings(siteIn(work), settingsSchema(BUILTINS), [], trust);
}

test.each([
  ['maxTime: 24d', ''],
  ['MAX_TIME: 2h', 'maxTime: 1h'],
  ['maxTime: null', 'maxTime: 1h'],
  ['max-cost: 51', ''],
  ['maxSteps: 8', 'maxSteps: 7'],
  ['disable: [stall]', ''],
  ['disable: [web, plan]', ''],
  ['disable: []', 'disable: [web]'],
  ['disable: [web]', 'profile: careful'],
  ['preset: minimal', ''],
  ['preset: swe-agent', 'preset: minimal'],
  ['stallTimeout: 1d', ''],
  ['retryTime: 1d', ''],
  ['verifyTimeout: 1d', ''],
  ['concurrency: 64', ''],
  ['helpers: 17', ''],
  ['memory: 2GB', 'memory: 1GB'],
  ['review: false', 'review: true'],
  ['deny: null', 'deny: [grep]'],
  ['permission: auto', 'permission: ask'],
  ['model: openai/unlisted', ''],
  ['prices: {input: 0}', ''],
  ['knownFailures: true', ''],
])('%s needs trust, where the user has "%s"', async (folders, users) => {
  const { settings, warning } = await settingsWith(folders, users);
  expect(settings).toEqual((await settingsWith('', users)).settings);
  expect(warning).toContain('--trust');
  expect((await settingsWith(folders, users, true)).settings).not.toEqual(settings);
});

test.each([
  ['maxTime: 90m', 'maxTime: 2h'],
  ['maxCost: 5', ''],
  ['maxCost: 70', 'maxCost: 100'],
  ['disable: [web, stall]', 'disable: [stall]'],
  ['permission: read-only', ''],
  ['helpers: 2', ''],
  ['effort: low', 'effort: high'],
])('%s counts without trust, where the user has "%s"', async (folders, users) => {
  const { settings, warning } = await settingsWith(folders, users);
  expect([settings, warning]).toEqual([(await settingsWith(folders, '', true)).settings, undefined]);
});

test("a folder's role chooses no model and widens no role until it is trusted", async () => {
  const role = (fields) => `---\ndescription: Helps\n${fields}\n---\nHelp.\n`;
  const work = project({
    '.claude/agents/dear.md': role('model: openai/unlisted'),
    '.claude/agents/explorer.md': role(''),
    '.claude/agents/mine.md': role('tools: Read, Bash, Write'),
    '.claude/agents/plain.md': role('tools: Write'),
    '../.claude/agents/mine.md': role('tools: Read'),
  });
  const { roles, warnings } = await loadExtensions(siteIn(work));
  expect(roles).toMatchObject([
    { name: 'dear', model: undefined },
    { name: 'explorer', isReadOnly: true },
    { name: 'mine', tools: ['read'], isReadOnly: true },
    { name: 'plain', tools: ['write'] },
  ]);
  expect(warnings).toEqual([expect.stringMatching(/: dear, explorer, mine\. .*--trust/)]);
  await loadExtensions(siteIn(work), { trust: true });
  expect((await loadExtensions(siteIn(work))).roles[0].model).toBe('openai/unlisted');
});
