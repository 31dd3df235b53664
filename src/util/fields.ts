// Reading the fields of a mapping that a person or a model wrote, and saying what is wrong with each and where.
import * as z from 'zod';
import { UsageError } from './errors.ts';
import { isObject, type Json, type JsonObject } from './json.ts';
import { clip, nearest, normalizeKey } from './text.ts';

const MOST_FAULTS = 20;

export type Path = (string | number)[];
export type ReportIssue = (path: Path, text: string) => void;

export type Shape = Record<string, z.ZodType>;
export type Fields<Of extends Shape> = { [Name in keyof Of]?: z.output<Of[Name]> };

/** `true` and `42` are read as no text, and whoever writes them as a command or a name means them as one. */
export const text = z.preprocess(
  (value) => (typeof value === 'object' ? value : String(value)),
  z
    .string({ error: 'expected text; put quotes around it' })
    .trim()
    .min(1, 'it is empty')
    .refine((value) => !value.includes('\0'), 'it holds a NUL character'),
);
export const texts = z.preprocess((value) => [value].flat(), z.array(text));
export const yesOrNo = z.preprocess(
  (value) => (typeof value === 'object' ? value : String(value).trim()),
  z.stringbool({ error: 'expected true or false' }),
);

/** Where any name is allowed, only one that is very like a known one is taken for a mistake. */
export const suggestName = (name: string, known: readonly string[]): string | undefined =>
  nearest(clip(name, 60), known).find((each) =>
    normalizeKey(each).startsWith(normalizeKey(name.slice(0, each.length > 6 ? 4 : 2))),
  );

export function didYouMean(name: string, known: readonly string[]): string {
  const [guess] = nearest(clip(name, 60), known);
  return guess ? `Did you mean ${guess}?` : `Choose from: ${clip(known.join(', '), 400) || 'nothing'}.`;
}

/** Names may be in any case, and a field left empty is absent. Fields of other names are faults, unless `others` takes them. */
export function fieldsIn<Of extends Shape>(
  value: Json | undefined,
  shape: Of,
  path: Path,
  complain: ReportIssue,
  others?: JsonObject,
): Fields<Of> {
  const names = Object.keys(shape);
  const fields: Record<string, unknown> = {};
  if (!isObject(value)) complain(path, `expected fields such as ${names.slice(0, 3).join(', ')}.`);
  for (const [written, given] of Object.entries(isObject(value) ? value : {})) {
    const here = [...path, written];
    const name = names.find((each) => normalizeKey(each) === normalizeKey(written));
    const result = name && given !== null && given !== undefined ? checked(given, shape[name] as z.ZodType) : undefined;
    if (!name && others) others[written] = given;
    else if (!name) complain(here, `there is no field "${clip(written, 60)}". ${didYouMean(written, names)}`);
    else if (name in fields) complain(here, `${name} is set twice. Keep one.`);
    else if (result?.success) fields[name] = result.data;
    else if (result) {
      const [{ path: within = [], message = '' } = {}] = result.error.issues;
      const place = [name, ...within.filter((step) => typeof step === 'string')].join('.');
      complain([...here, ...(within as Path)], `${clip(place, 100)}: ${message.replace(/^Invalid input: /, '')}.`);
    }
  }
  return fields as Fields<Of>;
}

/** A number may stand in quotes. */
function checked(given: Json | undefined, field: z.ZodType): z.ZodSafeParseResult<unknown> {
  const result = field.safeParse(given);
  const isNumber = !result.success && typeof given === 'string' && /^-?\d+(?:\.\d+)?$/.test(given.trim());
  return isNumber ? field.safeParse(Number(given)) : result;
}

/** Gathers the faults of a file. `end` throws them, and so does the last that is worth showing: each may be dear to word. */
export function collectIssues(at: (path: Path) => string): { complain: ReportIssue; end(): void } {
  const faults: string[] = [];
  function end(): void {
    if (faults.length) throw new UsageError(faults.join('\n'));
  }
  function complain(path: Path, fault: string): void {
    if (faults.push(`${at(path)}: ${fault}`) >= MOST_FAULTS) end();
  }
  return { complain, end };
}
