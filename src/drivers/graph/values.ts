// The values that pass between nodes. They are kept among the run's outputs, by their content.
import type { Outputs } from '../../core/journal.ts';
import { isObject, type Json, jsonIn, parseJson } from '../../util/json.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

export const textOf = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 1));

/** A ref says whether its file is JSON or plain text. */
export async function store(outputs: Outputs, value: Json): Promise<string> {
  const text = value === '' ? '' : `${textOf(value)}\n`;
  const ref = `value-${digestOf(text)}.${typeof value === 'string' ? 'txt' : 'json'}`;
  // One that is there may be in use, and one that is shorter may have been cut off by a crash.
  if (!text || outputs.size(ref) !== Buffer.byteLength(text)) await outputs.save(ref, text);
  return ref;
}

export function load(outputs: Outputs, ref: string | undefined): Json {
  if (!ref) return null;
  const text = outputs.slice(ref, 0, outputs.size(ref)).toString();
  return ref.endsWith('.txt') ? text.slice(0, -1) : (parseJson(text) ?? text);
}

/** A whole number that is too long to be read exactly stays text. */
export function exactJson(text: string): Json | undefined {
  let isInString = false;
  return parseJson(
    text.replace(/\\.|"|-?\d[\d.e+-]*/gi, (found) => {
      if (found === '"') isInString = !isInString;
      const isLong = !isInString && /^-?\d+$/.test(found) && !Number.isSafeInteger(Number(found));
      return isLong ? `"${found}"` : found;
    }),
  );
}

export const isEmpty = (value: Json): boolean =>
  typeof value === 'string'
    ? /^(?:|false|no|none|null|0)\.?$/i.test(value.trim())
    : !value || (typeof value === 'object' && !Object.keys(value).length);

/** What a foreach goes through: a list, the one list in an object, or lines. */
export function itemsOf(value: Json): Json[] {
  if (typeof value === 'string')
    return value.split('\n').flatMap((line) => (line.trim() ? line.replace(/\r$/, '') : []));
  if (Array.isArray(value) || value === null) return value ?? [];
  const lists = isObject(value) ? Object.values(value).filter(Array.isArray) : [];
  return lists.length === 1 ? (lists[0] as Json[]) : [value];
}

/** The list in a model's answer: as JSON, or as the bullets that it was asked not to use. */
export function listIn(answer: string): Json[] | undefined {
  const bullets = [...answer.matchAll(/^ {0,3}(?:[-*•]|\d+[.)]) +(.+)/gm)].map(([, item = '']) => item.trim());
  const value = bullets.length > 1 && !answer.includes('```') ? undefined : jsonIn(answer);
  const items = value === undefined ? bullets : itemsOf(value);
  return Array.isArray(value) || (items.length && items[0] !== value) ? items : undefined;
}
