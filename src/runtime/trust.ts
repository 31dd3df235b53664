// A folder's own settings come from whoever wrote the folder. Until the user trusts them, they can only tighten limits and guards.
import type * as z from 'zod';
import { spelling } from '../core/text.ts';
import { projectAt } from './project.ts';
import type { Site } from './runs.ts';
import { type Given, type RunSettings, resolveSettings, standingLayers } from './settings.ts';
import { countsWithoutTrust } from './untrusted-settings.ts';

export interface Resolved {
  settings: RunSettings;
  /** All that was taken in, weakest first. */
  layers: Given[];
  warning?: string;
}

export async function settingsAt(
  { folder, env, home }: Site,
  schema: z.ZodObject,
  given: Given[],
  trust = false,
): Promise<Resolved> {
  const { user, project, variables } = await standingLayers(schema, folder, env);
  const users = resolveSettings(schema, user);

  function isHarmless(setting: Given): boolean {
    const withIt = resolveSettings(schema, [...user, setting]);
    const name = Object.keys(schema.shape).find((known) => spelling(known) === spelling(setting.name)) ?? '';
    // A null would also take back what the user's profile has set.
    if (setting.value === null) return !users.profile && JSON.stringify(withIt) === JSON.stringify(users);
    return countsWithoutTrust(name, users, withIt);
  }
  const risky = project.filter((each) => !isHarmless(each));
  const content = risky.map(({ name, value }) => [spelling(name), value]).sort();
  if (trust && risky.length) projectAt(home, folder).trust('trusted', content);

  const isTrusted = !risky.length || projectAt(home, folder).trusts('trusted', content);
  const layers = [...user, ...(isTrusted ? project : project.filter(isHarmless)), ...variables, ...given];
  const warning = `This folder's longrein.yaml is not trusted, so these are ignored: ${risky.map(({ name }) => name).join(', ')}. Read it, and pass --trust once.`;
  return { settings: resolveSettings(schema, layers), layers, warning: isTrusted ? undefined : warning };
}
