// Validates the fields of a mapping that a person or a model wrote, and reports each issue with its path.
import * as z from 'zod';
import { UsageError } from './errors.ts';
import { isObject, type Json, type JsonObject } from './json.ts';
import { clip, closestMatches, normalizeKey } from './text.ts';

const MAX_ISSUES = 20;

export type FieldPath = (string | number)[];
export type ReportIssue = (path: FieldPath, message: string) => void;

export type FieldSchemas = Record<string, z.ZodType>;
export type ParsedFields<Schemas extends FieldSchemas> = { [Name in keyof Schemas]?: z.output<Schemas[Name]> };

/** A parser reads `true` and `42` as a boolean and a number, but as a command or a name they are meant as text. */
export const textSchema = z.preprocess(
  (value) => (typeof value === 'object' ? value : String(value)),
  z
    .string({ error: 'expected text; put quotes around it' })
    .trim()
    .min(1, 'it is empty')
    .refine((value) => !value.includes('\0'), 'it holds a NUL character'),
);
/** A list of texts. A single text counts as a list of one. */
export const textListSchema = z.preprocess((value) => [value].flat(), z.array(textSchema));
export const booleanSchema = z.preprocess(
  (value) => (typeof value === 'object' ? value : String(value).trim()),
  z.stringbool({ error: 'expected true or false' }),
);

/**
 * The known name that `name` is probably a typo of. It is for places that allow unknown names, so the two must also
 * begin alike.
 */
export const suggestName = (name: string, known: readonly string[]): string | undefined =>
  closestMatches(clip(name, 60), known).find((each) =>
    normalizeKey(each).startsWith(normalizeKey(name.slice(0, each.length > 6 ? 4 : 2))),
  );

export function didYouMean(name: string, known: readonly string[]): string {
  const [guess] = closestMatches(clip(name, 60), known);
  return guess ? `Did you mean ${guess}?` : `Choose from: ${clip(known.join(', '), 400) || 'nothing'}.`;
}

/**
 * Field names match regardless of case and separators, and a null field counts as absent. An unknown field is reported,
 * or collected in `others` if that is given.
 */
export function parseFields<Schemas extends FieldSchemas>(
  value: Json | undefined,
  shape: Schemas,
  path: FieldPath,
  report: ReportIssue,
  others?: JsonObject,
): ParsedFields<Schemas> {
  const names = Object.keys(shape);
  const fields: Record<string, unknown> = {};
  if (!isObject(value)) {
    report(path, `expected fields such as ${names.slice(0, 3).join(', ')}.`);
    return {};
  }
  for (const [key, given] of Object.entries(value)) {
    const fieldPath = [...path, key];
    const name = names.find((each) => normalizeKey(each) === normalizeKey(key));
    if (!name) {
      if (others) others[key] = given;
      else report(fieldPath, `there is no field "${clip(key, 60)}". ${didYouMean(key, names)}`);
      continue;
    }
    if (name in fields) {
      report(fieldPath, `${name} is set twice. Keep one.`);
      continue;
    }
    if (given === null || given === undefined) continue;

    const result = parseField(given, shape[name] as z.ZodType);
    if (result.success) {
      fields[name] = result.data;
      continue;
    }
    const { path: innerPath = [], message = '' } = result.error.issues[0] ?? {};
    const label = [name, ...innerPath.filter((step) => typeof step === 'string')].join('.');
    report(
      [...fieldPath, ...(innerPath as FieldPath)],
      `${clip(label, 100)}: ${message.replace(/^Invalid input: /, '')}.`,
    );
  }
  return fields as ParsedFields<Schemas>;
}

/** A number in quotes is accepted where a number is expected. */
function parseField(given: Json | undefined, field: z.ZodType): z.ZodSafeParseResult<unknown> {
  const result = field.safeParse(given);
  const isNumber = !result.success && typeof given === 'string' && /^-?\d+(?:\.\d+)?$/.test(given.trim());
  return isNumber ? field.safeParse(Number(given)) : result;
}

/**
 * Collects the issues of a file, which `end` throws as one error. They are thrown early at the limit, because finding
 * each issue's line and suggestion can be slow.
 */
export function collectIssues(at: (path: FieldPath) => string): { complain: ReportIssue; end(): void } {
  const issues: string[] = [];
  function end(): void {
    if (issues.length) throw new UsageError(issues.join('\n'));
  }
  function complain(path: FieldPath, message: string): void {
    issues.push(`${at(path)}: ${message}`);
    if (issues.length >= MAX_ISSUES) end();
  }
  return { complain, end };
}
