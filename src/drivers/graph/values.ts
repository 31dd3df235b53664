// The values that pass between nodes. They are stored among the run's outputs, named by a digest of their content.
import type { Outputs } from '../../core/journal.ts';
import { extractJson, isObject, type Json, parseJson } from '../../util/json.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

export const formatValue = (value: Json): string =>
  typeof value === 'string' ? value : JSON.stringify(value, null, 1);

/** Returns the value's ref, whose extension says whether the file is JSON or plain text. */
export async function storeValue(outputs: Outputs, value: Json): Promise<string> {
  const text = value === '' ? '' : `${formatValue(value)}\n`;
  const ref = `value-${digestOf(text)}.${typeof value === 'string' ? 'txt' : 'json'}`;
  // A complete file may be in use, so it is not rewritten. One of another size was cut off by a crash.
  if (!text || outputs.size(ref) !== Buffer.byteLength(text)) await outputs.save(ref, text);
  return ref;
}

export function loadValue(outputs: Outputs, ref: string | undefined): Json {
  if (!ref) return null;
  const text = outputs.slice(ref, 0, outputs.size(ref)).toString();
  return ref.endsWith('.txt') ? text.slice(0, -1) : (parseJson(text) ?? text);
}

/** Parses JSON, but keeps an integer as a string if it is too large for a number to hold exactly. */
export function parseExactJson(text: string): Json | undefined {
  let isInString = false;
  return parseJson(
    text.replace(/\\.|"|-?\d[\d.e+-]*/gi, (found) => {
      if (found === '"') isInString = !isInString;
      const isLong = !isInString && /^-?\d+$/.test(found) && !Number.isSafeInteger(Number(found));
      return isLong ? `"${found}"` : found;
    }),
  );
}

/** Whether a `when` that names a node with this output is false. */
export function isEmptyValue(value: Json): boolean {
  if (typeof value === 'string') return /^(?:|false|no|none|null|0)\.?$/i.test(value.trim());
  return !value || (typeof value === 'object' && !Object.keys(value).length);
}

/** The items that a foreach iterates over: a list, the only list in an object, or the lines of a text. */
export function itemsOf(value: Json): Json[] {
  if (typeof value === 'string') {
    const lines = value.split('\n').filter((line) => line.trim());
    return lines.map((line) => line.replace(/\r$/, ''));
  }
  if (value === null) return [];
  if (Array.isArray(value)) return value;
  const lists = isObject(value) ? Object.values(value).filter(Array.isArray) : [];
  return lists.length === 1 ? (lists[0] as Json[]) : [value];
}

/** Extracts the list from a model's answer. The model is asked for JSON, but a bulleted list is accepted too. */
export function extractList(answer: string): Json[] | undefined {
  const bullets = [...answer.matchAll(/^ {0,3}(?:[-*•]|\d+[.)]) +(.+)/gm)].map(([, item = '']) => item.trim());
  const isBulleted = bullets.length > 1 && !answer.includes('```');
  const json = isBulleted ? undefined : extractJson(answer);
  if (json === undefined) return bullets.length ? bullets : undefined;
  if (Array.isArray(json)) return json;
  // `itemsOf` wraps a single value in a list, which does not count as a list here.
  const items = itemsOf(json);
  return items.length && items[0] !== json ? items : undefined;
}
