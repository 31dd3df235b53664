// Applies a profile, the user's A/B test and a strategy to the settings of a run that is about to start.

import { resolve } from 'node:path';
import type * as z from 'zod';
import type { UserContext } from '../core/user-context.ts';
import { pickAbTestArm } from '../tuning/ab-test.ts';
import { chooseStrategy } from '../tuning/bandit.ts';
import { moduleDigest } from '../tuning/modules.ts';
import { readOutcomes } from '../tuning/outcomes.ts';
import { loadProfile } from '../tuning/profile-store.ts';
import { classifyTask, STRATEGIES, type Strategy, suggestTools } from '../tuning/strategies.ts';
import { type RunSettings, resolveSettings, type SettingValue } from './settings.ts';

interface TunedSettings {
  settings: RunSettings;
  notices: string[];
}

/** A profile is the layer with the lowest precedence. Without a `task`, as for a project, no A/B arm or strategy is chosen. */
export async function applyTuning(
  app: UserContext,
  schema: z.ZodObject,
  layers: SettingValue[],
  { task, isProfileNamed }: { task?: string; isProfileNamed?: boolean } = {},
): Promise<TunedSettings> {
  let settings = resolveSettings(schema, layers);
  const notices: string[] = [];
  const arm = task && settings.verify && !isProfileNamed ? pickAbTestArm(app.home) : undefined;
  const profileName = arm?.profile ?? settings.profile;
  if (profileName) {
    const { name, profile } = await loadProfile(app.home, profileName, (path) => resolve(app.folder, path));
    const { module, ...values } = profile;
    const source = `The profile ${name}`;
    const profileLayer = Object.entries(values).map(([key, value]) => ({ name: key, value, source }));
    const recorded = { profile: name, module: module && moduleDigest(module), split: arm?.split };
    settings = { ...resolveSettings(schema, [...profileLayer, ...layers]), ...recorded };
  }
  if (arm) notices.push(`A/B: this run has the profile ${settings.profile}.`);
  else if (profileName) notices.push(`Profile: ${settings.profile}.`);
  if (task === undefined) return { settings, notices };

  const tuned = applyStrategy(app, settings, task);
  return { settings: tuned.settings, notices: [...notices, ...tuned.notices] };
}

/** A strategy fills in only the settings that have no value yet. `auto` picks one from the outcomes of earlier runs. */
export function applyStrategy({ home }: UserContext, base: RunSettings, task: string): TunedSettings {
  if (!base.strategy) return { settings: base, notices: [] };
  const taskClass = classifyTask(task);
  const isAuto = base.strategy === 'auto';
  const { strategy, why } = isAuto
    ? chooseStrategy(taskClass, readOutcomes(home))
    : { strategy: base.strategy as Strategy, why: '' };
  const settings: RunSettings = { ...base, strategy };
  for (const [name, value] of Object.entries(STRATEGIES[strategy].settings)) settings[name] ??= value;
  if (isAuto) settings.showTools ??= suggestTools(taskClass);
  const tools = isAuto && settings.showTools?.length ? ` Listed from the start: ${settings.showTools.join(', ')}.` : '';
  return { settings, notices: [`Strategy: ${strategy} (${STRATEGIES[strategy].about}). ${why}${tools}`.trim()] };
}
