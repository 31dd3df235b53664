// Prepares text and queries for SQLite's full-text search.

/** These scripts put no spaces between words, so each character is indexed by itself and a word is searched as a phrase. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
const UNSPACED_RUN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+/gu;
const MAX_QUERY_WORDS = 32;
const MAX_QUERY_CHARS = 2000;

export const toIndexText = (text: string): string => text.replace(UNSPACED, ' $& ');

/**
 * Puts spaces between the words of an identifier, so that `parseHTTPDate` and `parse_http_date` give the same words.
 */
export const splitIdentifier = (identifier: string): string =>
  identifier.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_/g, ' ');

function toBigrams(run: string): string {
  if (run.length < 3) return ` ${run} `;
  const pairs = [...run.slice(1)].map((next, index) => run[index] + next);
  return ` ${pairs.join(' ')} `;
}

/**
 * The distinct words of a query. A run of unspaced characters is split into overlapping pairs, since nothing marks
 * where its words end.
 */
export function splitQuery(query: string): string[] {
  const words = query
    .slice(0, MAX_QUERY_CHARS)
    .toLowerCase()
    .replace(UNSPACED_RUN, toBigrams)
    .match(/[\p{L}\p{N}\p{M}]+/gu);
  return [...new Set(words)].slice(0, MAX_QUERY_WORDS);
}

/** An expression for MATCH. Each word is quoted, so that nothing in a query is taken for FTS syntax. */
export const ftsMatchExpression = (words: string[], operator: 'AND' | 'OR'): string =>
  words.map((word) => `"${toIndexText(word)}"`).join(` ${operator} `);

const foldCaseAndAccents = (text: string): string => text.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '');

/** A rough English stem: what the inflected forms of a word have in common. */
export const stemOf = (word: string): string =>
  word.replace(/(?<=.{3})(?:ing|ed|es|s|ion|ies|y)$/, '').replace(/(?<=..)(\D)\1$/, '$1');

/**
 * The indexes of the lines that contain the most of the words, best first. Endings and accents are ignored, and a
 * number does not match inside a longer number.
 */
export function rankLines(lines: readonly string[], words: readonly string[]): { index: number; hits: number }[] {
  const matchers = words.map((word) => {
    const stem = stemOf(foldCaseAndAccents(word));
    const number = /^\d+$/.test(stem) ? new RegExp(`(?<!\\d)${stem}(?!\\d)`) : undefined;
    return (line: string): boolean => number?.test(line) ?? line.includes(stem);
  });
  return lines
    .map(foldCaseAndAccents)
    .map((line, index) => ({ index, hits: matchers.filter((matches) => matches(line)).length }))
    .filter(({ hits }) => hits)
    .sort((a, b) => b.hits - a.hits);
}
