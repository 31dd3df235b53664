// Loads the settings for a directory. A project's longrein.yaml comes from whoever wrote the project, so until the user
// trusts it, it can only tighten limits and guards.

import { relative } from 'node:path';
import type * as z from 'zod';
import type { SetupFile } from '../core/setup-file.ts';
import type { UserContext } from '../core/user-context.ts';
import { normalizeKey } from '../util/text.ts';
import { convertClaudeRules, readClaudeSettings } from './claude-settings.ts';
import { loadConfigLayers, type SettingsFile } from './config-layers.ts';
import { isBoundToFolder, rebaseSetting } from './parent-settings.ts';
import { openProjectStore } from './project.ts';
import { type RunSettings, resolveSettings, type SettingValue } from './settings.ts';
import { appliesWithoutTrust } from './untrusted-settings.ts';

export interface LoadedSettings {
  settings: RunSettings;
  /** Every value that was applied, from the lowest precedence to the highest. */
  layers: SettingValue[];
  /** The layers with the rules from Claude Code's settings. They may name tools that only it has. */
  claudeLayers: SettingValue[];
  /** Each longrein.yaml that was found. */
  files: SetupFile[];
  warning?: string;
}

/** `overrides` outrank the files and the environment. With `trust`, the project's files are recorded as trusted. */
export async function loadSettings(
  app: UserContext,
  schema: z.ZodObject,
  overrides: SettingValue[],
  trust = false,
): Promise<LoadedSettings> {
  const { user, project, variables } = await loadConfigLayers(schema, app.folder, app.env);
  const userValues = user.flatMap(({ values }) => values);
  const layers = [...userValues];
  const files = user.map(({ path }): SetupFile => ({ path, use: 'used' }));
  const warnings: string[] = [];

  for (const file of project) {
    const isAbove = file.folder !== app.folder;
    const label = isAbove ? relative(app.folder, file.path) : "This folder's longrein.yaml";
    const untrusted = findUntrusted(file, layers, { schema, home: app.home, trust });
    const misplaced = isAbove ? file.values.filter(isBoundToFolder) : [];
    const applied = file.values.filter((each) => !untrusted.includes(each) && !misplaced.includes(each));
    layers.push(...applied.map((each) => rebaseSetting(each, file.folder, app.folder)));

    const problems = [
      untrusted.length &&
        `${label} is not trusted, so these are ignored: ${listNames(untrusted)}. Read it, and pass --trust once.`,
      misplaced.length &&
        `${label} has commands for its own folder, which are not run in this one: ${listNames(misplaced)}. Start there, or set them here.`,
    ].filter((text) => typeof text === 'string');
    warnings.push(...problems);
    files.push({ path: file.path, use: problems.length ? 'partly used' : 'used', detail: problems.join(' ') });
  }

  const rules = (await readClaudeSettings(app)).flatMap((file) => convertClaudeRules(file, app.folder).layers);
  layers.push(...rules, ...variables, ...overrides);
  const warning = warnings.join(' ') || undefined;
  return { settings: resolveSettings(schema, layers), layers, claudeLayers: rules, files, warning };
}

const listNames = (values: SettingValue[]): string => values.map(({ name }) => name).join(', ');

/** The values of a file that must not be applied. `earlier` is what holds without the file, and must not be loosened. */
function findUntrusted(
  { folder, values }: SettingsFile,
  earlier: SettingValue[],
  { schema, home, trust }: { schema: z.ZodObject; home: string; trust: boolean },
): SettingValue[] {
  const without = resolveSettings(schema, earlier);

  function isHarmless(setting: SettingValue): boolean {
    const combined = resolveSettings(schema, [...earlier, setting]);
    const name = Object.keys(schema.shape).find((known) => normalizeKey(known) === normalizeKey(setting.name)) ?? '';
    // A null also resets what the user's profile sets, which this comparison cannot see.
    if (setting.value === null) return !without.profile && JSON.stringify(combined) === JSON.stringify(without);
    return appliesWithoutTrust(name, without, combined);
  }
  const risky = values.filter((each) => !isHarmless(each));
  if (!risky.length) return [];
  const content = risky.map(({ name, value }) => [normalizeKey(name), value]).sort();
  const store = openProjectStore(home, folder);
  if (trust) store.trust('trusted', content);
  return store.trusts('trusted', content) ? [] : risky;
}
