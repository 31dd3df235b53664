// Parses a contestant of an eval, such as `minimal`, `tuned@2+no-memory` or `command:other-agent "$TASK"`, into an
// agent configuration.

import type * as z from 'zod';
import { agentOf } from '../drivers/acp/contract.ts';
import type { AgentConfig } from '../drivers/eval/state.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { defaultPreset } from '../runtime/default-preset.ts';
import { defaultNoteStyle } from '../runtime/models.ts';
import { resolveSettings, type SettingValue } from '../settings/settings.ts';
import { applyTuning } from '../settings/tuning.ts';
import { requireApprovedModule } from '../tuning/modules.ts';
import { OPTIONAL_PARTS, PRESETS } from '../tuning/presets.ts';
import { pickProfileFields } from '../tuning/profile.ts';
import { DEFAULT_PROFILE, isProfileFile, listProfileNames } from '../tuning/profile-store.ts';
import { STRATEGY_NAMES } from '../tuning/strategies.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { clip } from '../util/text.ts';

/** The contestant that runs with the user's current settings. */
export const DEFAULT_CONTESTANT = 'longrein';

const STRATEGIES = [...STRATEGY_NAMES, 'auto'];
const ABLATIONS = OPTIONAL_PARTS.map((name) => `no-${name}`);

/** `written` may begin with a label, as in `other=command:…`. */
export async function parseContestant(
  spec: string,
  app: AppContext,
  schema: z.ZodObject,
  layers: SettingValue[],
): Promise<AgentConfig> {
  const [, label, text = ''] = /^(?:([\w.-]+)=)?(.*)$/s.exec(spec.trim()) ?? [];
  const command = /^command:(.+)$/is.exec(text)?.[1]?.trim();
  if (command) return { name: label ?? clip(command, 30), command };
  if (text.toLowerCase() === 'solution') return { name: label ?? 'solution', isSolution: true };

  const words = text
    .split('+')
    .map((word) => (/^(?:model|agent):/i.test(word) || isProfileFile(word) ? word : word.toLowerCase()));
  const ablated = words.filter((word) => ABLATIONS.includes(word)).map((word) => word.slice('no-'.length));
  const overrides = words
    .filter((word) => word !== DEFAULT_CONTESTANT && !ABLATIONS.includes(word))
    .map((word) => parseContestantWord(word, app));
  const given = [...layers, ...overrides];
  const { settings } = await applyTuning(app, schema, [...given, ...defaultPreset(app, schema, given)]);
  if (settings.module) requireApprovedModule(app.home, String(settings.module), String(settings.profile));
  const disabledByPreset = settings.preset ? PRESETS[settings.preset].disable : undefined;
  return {
    name: label ?? (text === DEFAULT_CONTESTANT ? clip(agentOf(settings) ?? text, 30) : text),
    settings: {
      ...pickProfileFields(settings),
      disable: [...new Set([settings.disable ?? [], disabledByPreset ?? [], ablated].flat())],
      profile: settings.profile,
      notes: defaultNoteStyle(settings),
      model: overrides.some(({ name }) => name === 'model') ? settings.model : undefined,
      agent: settings.agent,
      // If the user has named an agent for all contestants, the model is meant for that one.
      agentModel: settings.agent && !resolveSettings(schema, layers).agent ? settings.agentModel : undefined,
    },
  };
}

function parseContestantWord(word: string, { home }: AppContext): SettingValue {
  const source = `The contestant ${word}`;
  const profiles = [DEFAULT_PROFILE, ...listProfileNames(home)];
  if (/^model:/i.test(word)) return { name: 'model', value: word.slice('model:'.length), source };
  if (/^agent:/i.test(word)) return { name: 'agent', value: word.slice('agent:'.length), source };
  if (Object.hasOwn(PRESETS, word)) return { name: 'preset', value: word, source };
  if (STRATEGIES.includes(word)) return { name: 'strategy', value: word, source };
  if (isProfileFile(word) || profiles.includes(word.replace(/@\d+$/, '')))
    return { name: 'profile', value: word, source };
  const known = [
    ...profiles,
    ...Object.keys(PRESETS),
    ...STRATEGIES,
    'solution',
    'command:CMD',
    'model:ID',
    'agent:NAME',
    ...ABLATIONS,
  ];
  throw new UsageError(`There is no contestant "${clip(word, 60)}". ${didYouMean(word, known)}`);
}
