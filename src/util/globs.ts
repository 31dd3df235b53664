// The ways to read a glob whose brackets may be part of a name, as in app/(shop)/[...rest]/*.tsx.

/** Brackets, parentheses, and braces that hold no list or range. What is escaped already is matched whole, and kept. */
const BRACKETS = /\\.|[()[\]]|\{+(?:(?!\.\.)[^{},])*\}+/g;

const escapeBrackets = (glob: string): string =>
  glob.replace(BRACKETS, (found) => (found.startsWith('\\') ? found : found.replace(/[()[\]{}]/g, '\\$&')));

/**
 * The glob as it is written, then with the brackets of its folders as plain text, and then with all of them so. A path
 * fits the glob if it fits one of these.
 */
export function globReadings(glob: string): string[] {
  // Every path would fit one of two different negations.
  if (glob.startsWith('!')) return [glob];
  const nameStart = glob.lastIndexOf('/') + 1;
  return [...new Set([glob, escapeBrackets(glob.slice(0, nameStart)) + glob.slice(nameStart), escapeBrackets(glob)])];
}
