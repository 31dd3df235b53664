// Reading the fields of a mapping that a person or a model wrote, and saying what is wrong with each and where.
import * as z from 'zod';
import { isObject, type Json, type JsonObject } from './json.ts';
import { clip, nearest, spelling } from './text.ts';

export type Path = (string | number)[];
export type Complain = (path: Path, text: string) => void;

type Shape = Record<string, z.ZodType>;
export type Fields<Of extends Shape> = { [Name in keyof Of]?: z.output<Of[Name]> };

/** `true` and `42` are read as no text, and whoever writes them as a command or a name means them as one. */
export const text = z.preprocess(
  (value) => (typeof value === 'object' ? value : String(value)),
  z.string({ error: 'expected text; put quotes around it' }).trim().min(1, 'it is empty'),
);
export const texts = z.preprocess((value) => [value].flat(), z.array(text));
export const yesOrNo = z.union([z.boolean(), z.stringbool()], { error: 'expected true or false' });

/** Where any name is allowed, only one that is very like a known one is taken for a mistake. */
export const slipFor = (name: string, known: readonly string[]): string | undefined =>
  nearest(clip(name, 60), known).find((each) => each.startsWith(name.slice(0, each.length > 6 ? 4 : 2).toLowerCase()));

export function didYouMean(name: string, known: readonly string[]): string {
  const [guess] = nearest(clip(name, 60), known);
  return guess ? `Did you mean ${guess}?` : `Choose from: ${clip(known.join(', '), 400) || 'nothing'}.`;
}

/** Names may be in any case, and a field left empty is absent. Fields of other names are faults, unless `others` takes them. */
export function fieldsIn<Of extends Shape>(
  value: Json | undefined,
  shape: Of,
  path: Path,
  complain: Complain,
  others?: JsonObject,
): Fields<Of> {
  const names = Object.keys(shape);
  const fields: Record<string, unknown> = {};
  if (!isObject(value)) complain(path, `expected fields such as ${names.slice(0, 3).join(', ')}.`);
  for (const [written, given] of Object.entries(isObject(value) ? value : {})) {
    const here = [...path, written];
    const name = names.find((each) => spelling(each) === spelling(written));
    const result = name && given !== null ? shape[name]?.safeParse(given) : undefined;
    if (!name && others) others[written] = given;
    else if (!name) complain(here, `there is no field "${clip(written, 60)}". ${didYouMean(written, names)}`);
    else if (name in fields) complain(here, `${name} is set twice. Keep one.`);
    else if (result?.success) fields[name] = result.data;
    else if (result) complain(here, `${name}: ${result.error.issues[0]?.message.replace(/^Invalid input: /, '')}.`);
  }
  return fields as Fields<Of>;
}
