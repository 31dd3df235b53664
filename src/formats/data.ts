// What the JSON, YAML and TOML parsers share: a value that knows the line of each of its parts, and the rules for keys
// and numbers.
import type { FieldPath } from '../util/fields.ts';
import { type Json, MAX_NESTING_DEPTH } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';

export interface ParsedData<Value = Json> {
  value: Value;
  /** FILE:LINE of the field at `path`, or of its nearest ancestor that exists. */
  at(path: FieldPath): string;
}

/** Turns an offset in a text into FILE:LINE. */
export type LineLocator = (offset: number) => string;

export function createLineLocator(text: string, file: string): LineLocator {
  let counted = 0;
  let line = 1;
  // Counting continues from the previous offset, which is usually close.
  return (offset) => {
    for (; counted < offset; counted++) if (text[counted] === '\n') line++;
    for (; counted > offset; counted--) if (text[counted - 1] === '\n') line--;
    return `${file}:${line}`;
  };
}

export const TOO_DEEP_MESSAGE = `it is nested more than ${MAX_NESTING_DEPTH} deep. Flatten it.`;

/**
 * The error message for a key that is not allowed. An object with either of these keys no longer behaves as plain data.
 */
export const forbiddenKeyMessage = (key: string): string | undefined =>
  key === '__proto__' || key === 'toString' ? `${key} cannot be a key. Choose another name.` : undefined;

/** A number that would lose digits, such as an account id or 007, is kept as the text that was written. */
export function numberOrText(number: number, written: string): number | string {
  if (!Number.isFinite(number)) return written;
  const isInteger = /^-?\d+$/.test(written);
  const losesDigits = isInteger && (/^0\d/.test(written) || !Number.isSafeInteger(number));
  return losesDigits ? written : number;
}

/** Finds the member for one step of a path: by its exact key, or else ignoring case and separators. */
export const findMember = <T>(members: T[], step: string | number, keyOf: (member: T) => string): T | undefined =>
  members.find((each) => keyOf(each) === step) ??
  members.find((each) => normalizeKey(keyOf(each)) === normalizeKey(`${step}`));
