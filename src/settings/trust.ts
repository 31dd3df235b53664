// Loads the settings for a directory. A project's longrein.yaml comes from whoever wrote the project, so until the user
// trusts it, it can only tighten limits and guards.

import type * as z from 'zod';
import type { UserContext } from '../core/user-context.ts';
import { normalizeKey } from '../util/text.ts';
import { loadConfigLayers } from './config-layers.ts';
import { openProjectStore } from './project.ts';
import { type RunSettings, resolveSettings, type SettingValue } from './settings.ts';
import { appliesWithoutTrust } from './untrusted-settings.ts';

export interface LoadedSettings {
  settings: RunSettings;
  /** Every value that was applied, from the lowest precedence to the highest. */
  layers: SettingValue[];
  warning?: string;
}

/** `overrides` outrank the files and the environment. With `trust`, the project's file is recorded as trusted. */
export async function loadSettings(
  { folder, env, home }: UserContext,
  schema: z.ZodObject,
  overrides: SettingValue[],
  trust = false,
): Promise<LoadedSettings> {
  const { user, project, variables } = await loadConfigLayers(schema, folder, env);
  const userSettings = resolveSettings(schema, user);

  function isHarmless(setting: SettingValue): boolean {
    const combined = resolveSettings(schema, [...user, setting]);
    const name = Object.keys(schema.shape).find((known) => normalizeKey(known) === normalizeKey(setting.name)) ?? '';
    // A null also resets what the user's profile sets, which this comparison cannot see.
    if (setting.value === null)
      return !userSettings.profile && JSON.stringify(combined) === JSON.stringify(userSettings);
    return appliesWithoutTrust(name, userSettings, combined);
  }
  const risky = project.filter((each) => !isHarmless(each));
  const content = risky.map(({ name, value }) => [normalizeKey(name), value]).sort();
  if (trust && risky.length) openProjectStore(home, folder).trust('trusted', content);

  const isTrusted = !risky.length || openProjectStore(home, folder).trusts('trusted', content);
  const layers = [...user, ...(isTrusted ? project : project.filter(isHarmless)), ...variables, ...overrides];
  const settings = resolveSettings(schema, layers);
  if (isTrusted) return { settings, layers, warning: undefined };
  const warning = `This folder's longrein.yaml is not trusted, so these are ignored: ${risky.map(({ name }) => name).join(', ')}. Read it, and pass --trust once.`;
  return { settings, layers, warning };
}
