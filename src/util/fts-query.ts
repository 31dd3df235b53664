// Preparing text, and queries over it, for SQLite's full-text search.

/** These scripts put no spaces between words, so each character is indexed by itself and a word is searched as a phrase. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
const UNSPACED_RUN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+/gu;
const MOST_WORDS = 32;

export const indexable = (text: string): string => text.replace(UNSPACED, ' $& ');

/** `parseHTTPDate` and `parse_http_date` have the same parts. */
export const partsOf = (identifier: string): string =>
  identifier.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_/g, ' ');

/** A run of unspaced characters is taken two at a time, since nothing says where its words end. */
export function wordsOf(query: string): string[] {
  const inPairs = (run: string): string =>
    ` ${run.length < 3 ? run : [...run.slice(1)].map((next, index) => run[index] + next).join(' ')} `;
  const words = query
    .slice(0, 2000)
    .toLowerCase()
    .replace(UNSPACED_RUN, inPairs)
    .match(/[\p{L}\p{N}\p{M}]+/gu);
  return [...new Set(words)].slice(0, MOST_WORDS);
}

/** Each word is quoted, so that nothing in a query is taken for the search's own syntax. */
export const matching = (words: string[], operator: 'AND' | 'OR'): string =>
  words.map((word) => `"${indexable(word)}"`).join(` ${operator} `);

const plain = (text: string): string => text.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '');

/** What the forms of a word have in common. */
export const stemOf = (word: string): string =>
  word.replace(/(?<=.{3})(?:ing|ed|es|s|ion|ies|y)$/, '').replace(/(?<=..)(\D)\1$/, '$1');

/** The lines that have the most of the words, by their index, best first. Endings and accents do not count, and a number is no part of a longer one. */
export function bestLines(lines: readonly string[], words: readonly string[]): { index: number; hits: number }[] {
  const stems = words.map((word) => {
    const stem = stemOf(plain(word));
    const number = /^\d+$/.test(stem) ? new RegExp(`(?<!\\d)${stem}(?!\\d)`) : undefined;
    return (line: string): boolean => number?.test(line) ?? line.includes(stem);
  });
  return lines
    .map(plain)
    .map((line, index) => ({ index, hits: stems.filter((isIn) => isIn(line)).length }))
    .filter(({ hits }) => hits)
    .sort((a, b) => b.hits - a.hits);
}
