// Carries integers that a JavaScript number would round, such as 64-bit ids, through JSON with all their digits.
//
// Between parsing and writing, such an integer is the object `{ rawJSON: DIGITS }`. That is plain JSON, so it can be stored.
import { isObject, type Json, STRING_LITERAL } from './json.ts';

const STRING_OR_INTEGER = new RegExp(`${STRING_LITERAL.source}|(?<![\\w.+-])-?[1-9]\\d{15,}(?![\\w.])`, 'gs');
const WRAPPED_INTEGER = /\{"rawJSON":"(-?[1-9]\d{15,})"\}/g;

export const mayHoldLargeInteger = (text: string): boolean => /\d{16}/.test(text);

const isLargeInteger = (text: string): boolean => /^-?[1-9]\d{15,}$/.test(text) && !Number.isSafeInteger(Number(text));

/** The number that `text` spells, or its wrapped form if a number would lose digits. */
export const toExactNumber = (text: string): Json => (isLargeInteger(text) ? { rawJSON: text } : Number(text));

/** The digits of a wrapped integer. Undefined for any other value. */
export function digitsOf(value: Json | undefined): string | undefined {
  if (!isObject(value) || typeof value.rawJSON !== 'string' || Object.keys(value).length > 1) return undefined;
  return isLargeInteger(value.rawJSON) ? value.rawJSON : undefined;
}

/** Rewrites JSON text, so that parsing it loses no digit of an integer. */
export function wrapLargeIntegers(json: string): string {
  if (!mayHoldLargeInteger(json)) return json;
  return json.replace(STRING_OR_INTEGER, (token) => (isLargeInteger(token) ? `{"rawJSON":"${token}"}` : token));
}

/** The reverse of `wrapLargeIntegers`, for text from `JSON.stringify`. */
export const unwrapLargeIntegers = (json: string): string => json.replace(WRAPPED_INTEGER, '$1');

export const stringifyExactly = (value: unknown): string => unwrapLargeIntegers(JSON.stringify(value));

/** Replaces each wrapped integer with the nearest number, for code that needs ordinary values. */
export function roundLargeIntegers<Value extends Json>(value: Value): Value {
  const digits = digitsOf(value);
  if (digits) return Number(digits) as Value;
  if (Array.isArray(value)) return value.map(roundLargeIntegers) as Value;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [key, each && roundLargeIntegers(each)]),
  ) as Value;
}
