// A profile: the settings that shape how a model works. Permissions, checks and budgets are not among them.
import * as z from 'zod';
import { jsonSchema } from '../core/tool.ts';
import { coerce } from '../util/coerce.ts';
import { fieldsIn, type ReportIssue } from '../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';
import { OPTIONAL } from './presets.ts';
import { STRATEGY_NAMES } from './strategies.ts';

const LONGEST_TEXT = 8000;
const LONGEST_MODULE = 50_000;

const byName = (description: string) =>
  z
    .record(z.string().regex(/^[a-z][\w-]{0,63}$/i), z.string().trim().max(LONGEST_TEXT))
    .optional()
    .meta({ placeholder: 'JSON', description });

export const tuningSettings = {
  preset: z
    .enum(['swe-agent', 'minimal'])
    .optional()
    .meta({ placeholder: 'NAME', description: 'a baseline in place of the defaults' }),
  disable: z.array(z.enum(OPTIONAL)).optional().meta({ placeholder: 'NAME', description: 'a part to switch off' }),
  strategy: z
    .enum([...STRATEGY_NAMES, 'auto'])
    .optional()
    .meta({ placeholder: 'NAME', description: 'a way of working' }),
  showTools: z
    .array(z.string().min(1))
    .optional()
    .meta({ placeholder: 'NAME', description: 'a deferred tool to list from the start' }),
  prompts: byName('sections of the system prompt, by name, to replace or add'),
  toolDescriptions: byName('descriptions of tools, by name, to replace'),
};

const FIELDS = {
  ...tuningSettings,
  keepSteps: z.int().min(1).max(1000).optional(),
  readLines: z.int().min(10).max(10_000).optional(),
  planFirst: z.boolean().optional(),
  attempts: z.int().min(1).max(4).optional(),
  /** The source of a module that exports features. A run records its digest. */
  module: z.string().trim().min(1).max(LONGEST_MODULE).optional(),
};
export const profile = z.object(FIELDS);
export type Profile = z.infer<typeof profile>;

/** Every field is there, so that spreading it also takes back what it lacks. */
export const tunedIn = (settings: JsonObject): JsonObject =>
  Object.fromEntries(Object.keys(FIELDS).map((name) => [name, settings[name]]));

/** As a person or a model wrote it. */
export function profileIn(value: Json | undefined, complain: ReportIssue): Profile {
  const typed = Object.entries(isObject(value) ? value : {}).map(([written, given = null]) => {
    const [, field] = Object.entries(FIELDS).find(([name]) => normalizeKey(name) === normalizeKey(written)) ?? [];
    return [written, field ? coerce(given, jsonSchema(field)) : given];
  });
  return fieldsIn(isObject(value) ? Object.fromEntries(typed) : value, FIELDS, [], complain);
}

/** Texts are changed one by one, and the rest as a whole. */
export function changed<Base extends Omit<Profile, 'module'>>(base: Base, changes: Profile): Base & Profile {
  const both = (name: 'prompts' | 'toolDescriptions'): Profile =>
    changes[name] ? { [name]: { ...base[name], ...changes[name] } } : {};
  return { ...base, ...changes, ...both('prompts'), ...both('toolDescriptions') };
}

export const unknownToolIn = (
  { showTools = [], toolDescriptions = {} }: Profile,
  known: string[],
): string | undefined => [...showTools, ...Object.keys(toolDescriptions)].find((name) => !known.includes(name));
