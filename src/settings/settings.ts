// The schema of all settings, and how layers of values are checked against it and combined.

import * as z from 'zod';
import type { Feature, SettingsOf } from '../core/feature.ts';
import { jsonSchema } from '../core/tool.ts';
import type { settings as agentSettings } from '../drivers/acp/contract.ts';
import type { settings as verifySettings } from '../features/check/verify/state.ts';
import type { settings as compactionSettings } from '../features/compaction/state.ts';
import { PRESETS } from '../tuning/presets.ts';
import { tuningSettings } from '../tuning/profile.ts';
import { coerce } from '../util/coerce.ts';
import { durationSchema } from '../util/duration.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import type { Json, JsonObject } from '../util/json.ts';
import { clip, normalizeKey } from '../util/text.ts';
import { workspaceSettings } from './workspace-settings.ts';

const url = z
  .url({ protocol: /^https?$/, error: 'expected a URL such as http://localhost:8080/v1' })
  .refine(
    (text) => !/^[^/]*\/\/[^/]*@/.test(text),
    "a password in the URL would be recorded; use the provider's key variable",
  );
const price = z.number().nonnegative();

const runtimeSettings = {
  model: z.string().min(1).optional().meta({
    placeholder: 'PROVIDER/NAME',
    description: 'the model, or local, or a .gguf file (default: by the keys that are set)',
  }),
  baseUrl: url.optional().meta({ placeholder: 'URL', description: "the model's endpoint, ending in /v1" }),
  contextWindow: z.int().min(1000).optional().meta({ placeholder: 'N', description: "the model's window, in tokens" }),
  maxOutputTokens: z.int().positive().optional().meta({ placeholder: 'N', description: 'the longest reply' }),
  effort: z
    .enum(['low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .meta({ placeholder: 'LEVEL', description: 'how hard the model reasons' }),
  prices: z
    .strictObject({ input: price, output: price.optional(), cacheRead: price.optional(), cacheWrite: price.optional() })
    .optional()
    .meta({ placeholder: 'JSON', description: 'US dollars for a million tokens, as in {input: 3, output: 15}' }),
  fallbackBaseUrl: url.optional().meta({ placeholder: 'URL', description: "the fallback model's endpoint" }),
  notes: z.enum(['tagged', 'plain']).optional().meta({
    placeholder: 'STYLE',
    description: "how the harness's notes are marked; by default plain for a model on this machine",
  }),
  stallTimeout: durationSchema
    .default('5m')
    .meta({ placeholder: 'TIME', description: 'how long a reply may be silent' }),
  profile: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'NAME', description: 'a profile in place of the defaults: NAME, NAME@VERSION or a file' }),
  ...tuningSettings,
  notifyCommand: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'CMD', description: 'run when a run ends or needs approval, with its report on stdin' }),
  notifyUrl: z
    .string()
    .regex(/^(?:https?:\/\/\S+|\$\w+)$/, 'expected a URL, or $NAME for a variable that holds one')
    .optional()
    .meta({ placeholder: 'URL', description: 'a webhook to post the same to' }),
  ...workspaceSettings,
};

/** The settings that features declare and that the runtime reads too. */
type FeatureSettings = Pick<SettingsOf<typeof verifySettings>, 'verify' | 'reviewModel'> &
  SettingsOf<typeof agentSettings> &
  Pick<SettingsOf<typeof compactionSettings>, 'compactModel'> & {
    fallbackModel?: string;
    maxCost?: number;
    taskSteps?: number;
    taskCost?: number;
    taskTime?: string;
    permission?: string;
    worktree?: boolean;
    reviews?: number;
    allowUnreviewed?: boolean;
    protect?: string[];
    allow?: string[];
    ask?: string[];
    deny?: string[];
  };

/** All the settings of a run. Those that the runtime reads are typed, and the others are plain JSON. */
export type RunSettings = SettingsOf<typeof runtimeSettings> & FeatureSettings & JsonObject;

/** One value of a setting. `source` says where it was written, for the error message if the value is invalid. */
export interface SettingValue {
  name: string;
  value: unknown;
  source: string;
}

/** A run's recorded settings. They were checked against the schema before they were recorded. */
export const settingsOf = ({ settings }: { settings: JsonObject }): RunSettings => settings as RunSettings;

export const createSettingsSchema = (features: readonly Feature[]): z.ZodObject =>
  z.strictObject(Object.assign({}, runtimeSettings, ...features.map(({ settings }) => settings)));

export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/**
 * Later values win, lists of rules accumulate, and `null` resets a setting to its default. `recorded` holds the settings of
 * a run that is being resumed, which are not checked again.
 */
export function resolveSettings(schema: z.ZodObject, layers: SettingValue[], recorded: JsonObject = {}): RunSettings {
  const names = Object.keys(schema.shape);
  const settings: JsonObject = { ...recorded };

  for (const { name: written, value, source } of layers) {
    const name = names.includes(written)
      ? written
      : names.find((known) => normalizeKey(known) === normalizeKey(written));
    if (!name)
      throw new UsageError(`${source}: there is no setting "${clip(written, 60)}". ${didYouMean(written, names)}`);
    if (value === undefined) continue;
    if (value === null) {
      settings[name] = undefined;
      continue;
    }
    const field = jsonSchema(schema.shape[name]);
    const previous = settings[name];
    const next = parseSetting(schema.shape[name], coerce(value as Json, field), source);
    const accumulates = field.accumulates && Array.isArray(previous) && Array.isArray(next);
    settings[name] = accumulates ? [...new Set([...previous, ...next])] : next;
  }
  const preset = PRESETS[settings.preset as keyof typeof PRESETS];
  for (const name of names)
    settings[name] ??= preset?.[name] ?? parseSetting(schema.shape[name], undefined, `The setting ${name}`);
  return settings as RunSettings;
}

function parseSetting(field: z.ZodType, value: Json | undefined, source: string): Json {
  const result = field.safeParse(value);
  if (result.success) return result.data as Json;
  if (value === '') throw new UsageError(`${source}: it is empty.`);
  const [issue] = result.error.issues;
  const problem = [...(issue?.path ?? []), issue?.message.replace(/^Invalid input: /, '')].join(': ');
  // A value with an @ may be a URL that holds a password.
  if (value === undefined || String(value).includes('@')) throw new UsageError(`${source}: ${problem}.`);
  throw new UsageError(`${source} is ${clip(JSON.stringify(value), 80)}: ${problem}.`);
}
