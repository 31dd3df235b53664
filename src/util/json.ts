// JSON types, and parsers for JSON as models write it.
import JSON5 from 'json5';
import { messageOf } from './errors.ts';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** How deep arrays and objects may nest. At a much greater depth, code that walks a value would overflow the stack. */
export const DEEPEST = 100;

function isTooDeep(value: unknown, left = DEEPEST): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (left === 0) return true;
  const children = Array.isArray(value) ? value : Object.values(value);
  return children.some((child) => isTooDeep(child, left - 1));
}

/** Undefined if the text is not JSON, or nests too deep. */
export function parseJson(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    // Each level takes two brackets, so a shorter text cannot be too deep.
    const mayBeTooDeep = text.length > 2 * DEEPEST;
    return mayBeTooDeep && isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export type LooseJson = { value: Json } | { problem: string; unfinished: boolean };

/**
 * Accepts the mistakes that have only one interpretation: a code fence, raw line breaks in a string, single quotes,
 * bare keys and trailing commas. Truncated text is never completed, since the missing part may change its meaning.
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

/** Extracts the JSON from a model's answer, whatever prose surrounds it. The longest candidate that parses wins. */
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
