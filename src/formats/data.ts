// What JSON, YAML and TOML have in common once they are read: a value, the line of each part of it, and their limits.
import type { Path } from '../util/fields.ts';
import { DEEPEST, type Json } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';

export interface Data<Value = Json> {
  value: Value;
  /** FILE:LINE of a field, or of the nearest above it. */
  at(path: Path): string;
}

/** From a place in a text to FILE:LINE. */
export type Lines = (offset: number) => string;

export function linesOf(text: string, file: string): Lines {
  let [counted, line] = [0, 1];
  // It goes on from the place that it was last asked for, which is mostly near.
  return (offset) => {
    for (; counted < offset; counted++) if (text[counted] === '\n') line++;
    for (; counted > offset; counted--) if (text[counted - 1] === '\n') line--;
    return `${file}:${line}`;
  };
}

export const TOO_DEEP = `it is nested more than ${DEEPEST} deep. Flatten it.`;

/** An object with either key no longer behaves as data. */
export const faultOfKey = (key: string): string | undefined =>
  key === '__proto__' || key === 'toString' ? `${key} cannot be a key. Choose another name.` : undefined;

/** A number that would lose digits, as an account's id or 007 would, stays the text that it was written as. */
export const exactly = (number: number, written: string): number | string =>
  !Number.isFinite(number) || (/^-?\d+$/.test(written) && (/^0\d/.test(written) || !Number.isSafeInteger(number)))
    ? written
    : number;

/** The member that a step of a path means: by its very name, or else in another spelling. */
export const memberOf = <T>(members: T[], step: string | number, keyOf: (member: T) => string): T | undefined =>
  members.find((each) => keyOf(each) === step) ??
  members.find((each) => normalizeKey(keyOf(each)) === normalizeKey(`${step}`));
