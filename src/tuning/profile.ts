// A profile: the settings that shape how a model works. Permissions, checks and budgets are not among them.
import * as z from 'zod';
import { jsonSchema } from '../core/tool.ts';
import { coerce } from '../util/coerce.ts';
import { parseFields, type ReportIssue } from '../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';
import { OPTIONAL_PARTS, PRESET_NAMES } from './presets.ts';
import { STRATEGY_NAMES } from './strategies.ts';

const MAX_TEXT_CHARS = 8000;
const MAX_MODULE_CHARS = 50_000;

const textsByName = (description: string) =>
  z
    .record(z.string().regex(/^[a-z][\w-]{0,63}$/i), z.string().trim().max(MAX_TEXT_CHARS))
    .optional()
    .meta({ placeholder: 'JSON', description });

export const tuningSettings = {
  preset: z
    .enum(PRESET_NAMES)
    .optional()
    .meta({ placeholder: 'NAME', description: 'a set of tools and settings in place of the defaults' }),
  disable: z
    .array(z.enum(OPTIONAL_PARTS))
    .optional()
    .meta({ placeholder: 'NAME', description: 'a part to switch off' }),
  strategy: z
    .enum([...STRATEGY_NAMES, 'auto'])
    .optional()
    .meta({ placeholder: 'NAME', description: 'a way of working' }),
  showTools: z
    .array(z.string().min(1))
    .optional()
    .meta({ placeholder: 'NAME', description: 'a deferred tool to list from the start' }),
  prompts: textsByName('sections of the system prompt, by name, to replace or add'),
  toolDescriptions: textsByName('descriptions of tools, by name, to replace'),
};

const PROFILE_FIELDS = {
  ...tuningSettings,
  keepSteps: z.int().min(1).max(1000).optional(),
  readLines: z.int().min(10).max(10_000).optional(),
  planFirst: z.boolean().optional(),
  attempts: z.int().min(1).max(4).optional(),
  /** The source of a module that exports features. A run records its digest. */
  module: z.string().trim().min(1).max(MAX_MODULE_CHARS).optional(),
};
export const profileSchema = z.object(PROFILE_FIELDS);
export type Profile = z.infer<typeof profileSchema>;

/**
 * The profile's fields of `settings`. An unset field is present as undefined, so that spreading the result clears it.
 */
export const pickProfileFields = (settings: JsonObject): JsonObject =>
  Object.fromEntries(Object.keys(PROFILE_FIELDS).map((name) => [name, settings[name]]));

/**
 * Parses a profile that a person or a model wrote. The spelling of keys and the types of values may be a little off.
 */
export function parseProfile(value: Json | undefined, reportIssue: ReportIssue): Profile {
  if (!isObject(value)) return parseFields(value, PROFILE_FIELDS, [], reportIssue);
  const coerced = Object.entries(value).map(([key, given = null]) => {
    const [, schema] = Object.entries(PROFILE_FIELDS).find(([name]) => normalizeKey(name) === normalizeKey(key)) ?? [];
    return [key, schema ? coerce(given, jsonSchema(schema)) : given];
  });
  return parseFields(Object.fromEntries(coerced), PROFILE_FIELDS, [], reportIssue);
}

/** Prompts and tool descriptions are merged by name. Any other field is replaced. */
export function applyProfileChanges<Base extends Omit<Profile, 'module'>>(
  base: Base,
  changes: Profile,
): Base & Profile {
  const mergeTexts = (name: 'prompts' | 'toolDescriptions'): Profile =>
    changes[name] ? { [name]: { ...base[name], ...changes[name] } } : {};
  return { ...base, ...changes, ...mergeTexts('prompts'), ...mergeTexts('toolDescriptions') };
}

/** The first tool that the profile names and that is not among `known`. */
export const findUnknownTool = (
  { showTools = [], toolDescriptions = {} }: Profile,
  known: string[],
): string | undefined => [...showTools, ...Object.keys(toolDescriptions)].find((name) => !known.includes(name));
