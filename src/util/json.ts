// JSON types, and parsers for JSON as models write it.
import JSON5 from 'json5';
import { messageOf } from './errors.ts';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** How deep arrays and objects may nest. At a much greater depth, code that walks a value would overflow the stack. */
export const MAX_NESTING_DEPTH = 100;

function isTooDeep(value: unknown, levelsLeft = MAX_NESTING_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levelsLeft === 0) return true;
  const children = Array.isArray(value) ? value : Object.values(value);
  return children.some((child) => isTooDeep(child, levelsLeft - 1));
}

/** Undefined if the text is not JSON, or nests too deep. */
export function parseJson(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    // Each level takes two brackets, so a shorter text cannot be too deep.
    const mayBeTooDeep = text.length > 2 * MAX_NESTING_DEPTH;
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

  const repaired = stripCodeFence(text).replace(STRING_LITERAL, (string) =>
    string.replace(/[\n\r\t]/g, escapeCharacter),
  );
  try {
    const value: Json = JSON5.parse(repaired);
    if (isTooDeep(value)) return { problem: `it is nested more than ${MAX_NESTING_DEPTH} deep`, unfinished: false };
    // JSON5 would read the \d of a regular expression as a plain d.
    const badEscape = repaired.match(/\\./gs)?.find((pair) => !/["'\\/bfnrtu]$/.test(pair));
    return badEscape
      ? { problem: `${badEscape} is no JSON escape; double the backslash`, unfinished: false }
      : { value };
  } catch (error) {
    const problem = messageOf(error).replace('JSON5: ', '');
    return { problem, unfinished: repaired.startsWith('{') && problem.includes('end of input') };
  }
}

export const STRING_LITERAL = /"[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*(?:\\.[^'\\]*)*'?/gs;
const escapeCharacter = (character: string): string => JSON.stringify(character).slice(1, -1);
const stripCodeFence = (text: string): string =>
  text
    .trim()
    .replace(/^```\w*(?!\w)(.*)```$/s, '$1')
    .trim();

/** Extracts the JSON from a model's answer, whatever prose surrounds it. The longest candidate that parses wins. */
export function extractJson(answer = ''): Json | undefined {
  const text = answer.replace(/^\s*<think>.*?(?:<\/think>|$)/s, '');
  const candidates = [
    /```(?:json)?(.*?)```/s.exec(text)?.[1],
    text.slice(text.indexOf('['), text.lastIndexOf(']') + 1),
    text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1),
  ];
  const results = candidates
    .flatMap((each) => (each ? [each] : []))
    .sort((a, b) => b.length - a.length)
    .map(parseLooseJson);
  return results.find((each) => 'value' in each)?.value;
}
