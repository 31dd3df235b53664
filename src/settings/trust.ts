// A folder's own settings come from whoever wrote the folder. Until the user trusts them, they can only tighten limits and guards.

import type * as z from 'zod';
import type { UserContext } from '../core/user-context.ts';
import { normalizeKey } from '../util/text.ts';
import { projectAt } from './project.ts';
import { loadConfigLayers, type RunSettings, resolveSettings, type SettingValue } from './settings.ts';
import { countsWithoutTrust } from './untrusted-settings.ts';

export interface Resolved {
  settings: RunSettings;
  /** All that was taken in, weakest first. */
  layers: SettingValue[];
  warning?: string;
}

export async function settingsAt(
  { folder, env, home }: UserContext,
  schema: z.ZodObject,
  given: SettingValue[],
  trust = false,
): Promise<Resolved> {
  const { user, project, variables } = await loadConfigLayers(schema, folder, env);
  const users = resolveSettings(schema, user);

  function isHarmless(setting: SettingValue): boolean {
    const withIt = resolveSettings(schema, [...user, setting]);
    const name = Object.keys(schema.shape).find((known) => normalizeKey(known) === normalizeKey(setting.name)) ?? '';
    // A null would also take back what the user's profile has set.
    if (setting.value === null) return !users.profile && JSON.stringify(withIt) === JSON.stringify(users);
    return countsWithoutTrust(name, users, withIt);
  }
  const risky = project.filter((each) => !isHarmless(each));
  const content = risky.map(({ name, value }) => [normalizeKey(name), value]).sort();
  if (trust && risky.length) projectAt(home, folder).trust('trusted', content);

  const isTrusted = !risky.length || projectAt(home, folder).trusts('trusted', content);
  const layers = [...user, ...(isTrusted ? project : project.filter(isHarmless)), ...variables, ...given];
  const warning = `This folder's longrein.yaml is not trusted, so these are ignored: ${risky.map(({ name }) => name).join(', ')}. Read it, and pass --trust once.`;
  return { settings: resolveSettings(schema, layers), layers, warning: isTrusted ? undefined : warning };
}
