// What the words for a contestant mean, such as `minimal`, `tuned@2+no-memory` or `command:other-agent "$TASK"`.

import type * as z from 'zod';
import type { AgentConfig } from '../drivers/eval/state.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { notesFor } from '../runtime/models.ts';
import type { SettingValue } from '../settings/settings.ts';
import { tune } from '../settings/tuning.ts';
import { approvedFile } from '../tuning/modules.ts';
import { OPTIONAL, PRESETS } from '../tuning/presets.ts';
import { tunedIn } from '../tuning/profile.ts';
import { DEFAULT, isProfileFile, profileNames } from '../tuning/profiles.ts';
import { STRATEGY_NAMES } from '../tuning/strategies.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { clip } from '../util/text.ts';

/** The user's settings as they stand. */
export const YOURS = 'longrein';

const STRATEGIES = [...STRATEGY_NAMES, 'auto'];
const ABLATIONS = OPTIONAL.map((name) => `no-${name}`);

/** It may begin with a label, as in `other=command:…`. */
export async function contestantFrom(
  written: string,
  app: AppContext,
  schema: z.ZodObject,
  layers: SettingValue[],
): Promise<AgentConfig> {
  const [, label, text = ''] = /^(?:([\w.-]+)=)?(.*)$/s.exec(written.trim()) ?? [];
  const command = /^command:(.+)$/is.exec(text)?.[1]?.trim();
  if (command) return { name: label ?? clip(command, 30), command };
  if (text.toLowerCase() === 'solution') return { name: label ?? 'solution', isSolution: true };

  const words = text
    .split('+')
    .map((word) => (/^model:/i.test(word) || isProfileFile(word) ? word : word.toLowerCase()));
  const off = words.flatMap((word) => (ABLATIONS.includes(word) ? word.slice('no-'.length) : []));
  const own = words.filter((word) => word !== YOURS && !ABLATIONS.includes(word)).map((word) => settingFor(word, app));
  const { settings } = await tune(app, schema, [...layers, ...own]);
  if (settings.module) approvedFile(app.home, String(settings.module), String(settings.profile));
  return {
    name: label ?? text,
    settings: {
      ...tunedIn(settings),
      disable: [
        ...new Set([settings.disable ?? [], (settings.preset && PRESETS[settings.preset].disable) ?? [], off].flat()),
      ],
      profile: settings.profile,
      notes: notesFor(settings),
      model: own.some(({ name }) => name === 'model') ? settings.model : undefined,
    },
  };
}

function settingFor(word: string, { home }: AppContext): SettingValue {
  const source = `The contestant ${word}`;
  const profiles = [DEFAULT, ...profileNames(home)];
  if (/^model:/i.test(word)) return { name: 'model', value: word.slice('model:'.length), source };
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
    ...ABLATIONS,
  ];
  throw new UsageError(`There is no contestant "${clip(word, 60)}". ${didYouMean(word, known)}`);
}
