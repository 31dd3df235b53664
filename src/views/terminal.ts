// Makes any text safe to print: control characters are escaped, so that the terminal never interprets them.

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROL_CHARACTERS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const hex = (character: string, digits: number): string => character.charCodeAt(0).toString(16).padStart(digits, '0');

export const printable = (text: string): string =>
  text
    .replaceAll('\r\n', '\n')
    .replace(CONTROL_CHARACTERS, (found) => (found > '\xff' ? `\\u${hex(found, 4)}` : `\\x${hex(found, 2)}`));

/** One line of JSON. `JSON.stringify` alone leaves some control characters as they are. */
export const jsonLine = (value: unknown): string =>
  JSON.stringify(value).replace(CONTROL_CHARACTERS, (found) => `\\u${hex(found, 4)}`);
