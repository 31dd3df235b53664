// JSON values, and reading them as models write them.
import JSON5 from 'json5';
import { messageOf } from './errors.ts';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** How far lists and objects may be nested. Much deeper, and whatever walks a value runs out of stack. */
export const DEEPEST = 100;

function isTooDeep(value: unknown, left = DEEPEST): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return !left || (Array.isArray(value) ? value : Object.values(value)).some((each) => isTooDeep(each, left - 1));
}

/** Nothing, if it is not JSON, or is nested too deep. */
export function parseJson(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    return text.length > 2 * DEEPEST && isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export type LooseJson = { value: Json } | { problem: string; unfinished: boolean };

/**
 * Forgive the slips that have one reading: a code fence, raw line breaks in a string, single quotes, bare keys and
 * trailing commas. Text that stops short is never completed, since the missing half may change its meaning.
 */
export function parseLooseJson(text: string): LooseJson {
  const strict = parseJson(text);
  if (strict !== undefined) return { value: strict };

  const mended = unfenced(text).replace(STRINGS, (string) => string.replace(/[\n\r\t]/g, escaped));
  try {
    const value: Json = JSON5.parse(mended);
    if (isTooDeep(value)) return { problem: `it is nested more than ${DEEPEST} deep`, unfinished: false };
    // JSON5 would read the \d of a regular expression as a plain d.
    const odd = mended.match(/\\./gs)?.find((pair) => !/["'\\/bfnrtu]$/.test(pair));
    return odd ? { problem: `${odd} is no JSON escape; double the backslash`, unfinished: false } : { value };
  } catch (error) {
    const problem = messageOf(error).replace('JSON5: ', '');
    return { problem, unfinished: mended.startsWith('{') && problem.includes('end of input') };
  }
}

const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*(?:\\.[^'\\]*)*'?/gs;
const escaped = (character: string): string => JSON.stringify(character).slice(1, -1);
const unfenced = (text: string): string =>
  text
    .trim()
    .replace(/^```\w*(?!\w)(.*)```$/s, '$1')
    .trim();

/** The JSON in an answer, whatever words stand around it. */
export function jsonIn(answer = ''): Json | undefined {
  const text = answer.replace(/^\s*<think>.*?(?:<\/think>|$)/s, '');
  const candidates = [
    /```(?:json)?(.*?)```/s.exec(text)?.[1],
    text.slice(text.indexOf('['), text.lastIndexOf(']') + 1),
    text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1),
  ];
  const read = candidates
    .flatMap((each) => (each ? [each] : []))
    .sort((a, b) => b.length - a.length)
    .map(parseLooseJson);
  return read.find((each) => 'value' in each)?.value;
}
