// Keeps the digits of a 64-bit integer in the calls that are sent back to the model. The AI SDK takes arguments as
// values, so the model would see its own ids rounded, and could copy them from there.
import { randomBytes } from 'node:crypto';
import type { Json } from '../util/json.ts';
import { digitsOf, mayHoldLargeInteger, wrapLargeIntegers } from '../util/large-integers.ts';

/** While the SDK builds the request, such an integer is a string that begins with this. No content can hold it. */
const MARKER = `integer-${randomBytes(12).toString('hex')}:`;
/** The quotes are escaped where an API takes the arguments as JSON text. */
const MARKED_INTEGER = new RegExp(`\\\\?"${MARKER}(-?\\d+)\\\\?"`, 'g');

export function parseWithMarkedIntegers(json: string): Json {
  if (!mayHoldLargeInteger(json)) return JSON.parse(json);
  return JSON.parse(wrapLargeIntegers(json), (_, value: Json) => {
    const digits = digitsOf(value);
    return digits ? MARKER + digits : value;
  });
}

export const restoreMarkedIntegers = (body: string): string =>
  body.includes(MARKER) ? body.replace(MARKED_INTEGER, '$1') : body;
