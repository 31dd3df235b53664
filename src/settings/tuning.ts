// What a run's profile, the user's A/B and the choice of a strategy make of its settings when it starts.

import { resolve } from 'node:path';
import type * as z from 'zod';
import type { UserContext } from '../core/user-context.ts';
import { chooseStrategy } from '../tuning/bandit.ts';
import { digestOfModule } from '../tuning/modules.ts';
import { outcomesIn } from '../tuning/outcomes.ts';
import { findProfile } from '../tuning/profiles.ts';
import { armFor } from '../tuning/split.ts';
import { natureOf, STRATEGIES, type Strategy, toolsFor } from '../tuning/strategies.ts';
import { type RunSettings, resolveSettings, type SettingValue } from './settings.ts';

interface Tuned {
  settings: RunSettings;
  notices: string[];
}

/** A profile is the weakest layer. Without a `task`, as for a project, nothing is chosen for the user. */
export async function tune(
  app: UserContext,
  schema: z.ZodObject,
  layers: SettingValue[],
  { task, isProfileNamed }: { task?: string; isProfileNamed?: boolean } = {},
): Promise<Tuned> {
  const plain = resolveSettings(schema, layers);
  const arm = task && plain.verify && !isProfileNamed ? armFor(app.home) : undefined;
  const wanted = arm?.profile ?? plain.profile;
  let settings = plain;
  if (wanted) {
    const { name, profile } = await findProfile(app.home, wanted, (path) => resolve(app.folder, path));
    const { module, ...rest } = profile;
    const own = Object.entries(rest).map(([key, value]) => ({ name: key, value, source: `The profile ${name}` }));
    const recorded = { profile: name, module: module && digestOfModule(module), split: arm?.split };
    settings = { ...resolveSettings(schema, [...own, ...layers]), ...recorded };
  }
  const { notices, ...chosen } = task === undefined ? { settings, notices: [] } : withStrategy(app, settings, task);
  const note = arm ? `A/B: this run has the profile ${settings.profile}.` : wanted && `Profile: ${settings.profile}.`;
  return { ...chosen, notices: note ? [note, ...notices] : notices };
}

export function withStrategy({ home }: UserContext, given: RunSettings, task: string): Tuned {
  if (!given.strategy) return { settings: given, notices: [] };
  const nature = natureOf(task);
  const isAuto = given.strategy === 'auto';
  const { strategy, why } = isAuto
    ? chooseStrategy(nature, outcomesIn(home))
    : { strategy: given.strategy as Strategy, why: '' };
  const settings: RunSettings = { ...given, strategy };
  for (const [name, value] of Object.entries(STRATEGIES[strategy].settings)) settings[name] ??= value;
  if (isAuto) settings.showTools ??= toolsFor(nature);
  const tools = isAuto && settings.showTools?.length ? ` Listed from the start: ${settings.showTools.join(', ')}.` : '';
  return { settings, notices: [`Strategy: ${strategy} (${STRATEGIES[strategy].about}). ${why}${tools}`.trim()] };
}
