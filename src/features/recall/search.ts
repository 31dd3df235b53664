// Finds what a run has seen: passages by their words, and items by a filter.
import type { Database, Outputs, SqlValue } from '../../core/journal.ts';
import { ftsMatchExpression, rankLines, splitQuery } from '../../util/fts-query.ts';
import { clip } from '../../util/text.ts';
import { scanOutputs } from './scan.ts';
import { type ItemPassage, indexOutputs, type RecallItem, readPassage } from './search-index.ts';

const MAX_PASSAGES_CONSIDERED = 60;
const MAX_ITEMS_LISTED = 30;
const MAX_LINES_PER_HIT = 3;
const MAX_LINE_CHARS = 240;

interface ItemFilter {
  ref?: string;
  step?: number;
  tool?: string;
  file?: string;
}

/** A passage that matches, with its best lines. */
type SearchHit = ItemPassage & { lines: string[] };

/** The SQL condition for an `ItemFilter`, whose parameters are `filterValues`. Calls of recall itself never match. */
const FILTER_SQL =
  "tool != 'recall' AND ref = coalesce(?, ref) AND step = coalesce(?, step) AND tool = coalesce(?, tool) AND instr(subject, ?)";
const filterValues = ({ ref, step, tool, file }: ItemFilter): SqlValue[] => [
  ref ?? null,
  step ?? null,
  tool || null,
  file ?? '',
];

/** The latest items that match, oldest first. */
export const listItems = (database: Database, filter: ItemFilter): RecallItem[] =>
  database
    .query<RecallItem>(
      `SELECT * FROM items WHERE ${FILTER_SQL} AND tool != 'reply' ORDER BY rowid DESC LIMIT ${MAX_ITEMS_LISTED}`,
      ...filterValues(filter),
    )
    .reverse();

/** Like `search`, but first indexes the stored outputs, and scans those that are too large for that. */
export async function searchWithOutputs(
  database: Database,
  outputs: Outputs,
  query: string,
  filter: ItemFilter,
  signal: AbortSignal,
): Promise<SearchHit[]> {
  const items = database.query<RecallItem>(
    `SELECT * FROM items WHERE output NOT NULL AND ${FILTER_SQL}`,
    ...filterValues(filter),
  );
  const unindexed = indexOutputs(database, outputs, items);
  const scanned = await scanOutputs(outputs, unindexed, splitQuery(query), signal);
  return search(database, outputs, query, filter, scanned);
}

/**
 * Searches the index and the `scanned` passages. The hits have all the query's words or, if no passage has, some of
 * them. No line is returned twice.
 */
export function search(
  database: Database,
  outputs: Outputs,
  query: string,
  filter: ItemFilter,
  scanned: ItemPassage[] = [],
): SearchHit[] {
  const words = splitQuery(query);
  if (!words.length) return [];
  const queryIndex = (operator: 'AND' | 'OR'): ItemPassage[] =>
    database.query(
      `SELECT passages.*, items.* FROM words JOIN passages ON id = words.rowid JOIN items USING (ref)
       WHERE words MATCH ? AND ${FILTER_SQL}
       ORDER BY rank, id DESC LIMIT ${MAX_PASSAGES_CONSIDERED}`,
      ftsMatchExpression(words, operator),
      ...filterValues(filter),
    );
  const hasAllWords = (passage: ItemPassage): boolean =>
    rankLines([readPassage(passage, outputs)], words)[0]?.hits === words.length;
  let passages = [...queryIndex('AND'), ...scanned.filter(hasAllWords)];
  if (!passages.length) passages = [...queryIndex('OR'), ...scanned];

  // A passage ranks by its best line, so one line with all the words beats a passage that has them here and there.
  const ranked = passages.map((passage) => {
    const lines = readPassage(passage, outputs).split('\n');
    const matches = rankLines(lines, words);
    const score = matches[0]?.hits ?? 0;
    const topLines = matches.filter(({ hits }) => hits === score).map(({ index }) => lines[index] ?? '');
    return { passage, score, topLines };
  });
  ranked.sort((a, b) => b.score - a.score);

  const hits: SearchHit[] = [];
  const returnedLines = new Set<string>();
  for (const { passage, topLines } of ranked) {
    const newLines = topLines.filter((line) => !returnedLines.has(line)).slice(0, MAX_LINES_PER_HIT);
    for (const line of newLines) returnedLines.add(line);
    if (newLines.length) hits.push({ ...passage, lines: newLines.map((line) => clipAroundMatch(line, words)) });
  }
  return hits;
}

/** Clips a long line so that it still shows the word that is rarest in it. */
function clipAroundMatch(line: string, words: string[]): string {
  const lowerCase = line.toLowerCase();
  const occurrences = (word: string): number => lowerCase.split(word).length - 1;
  const [rarest = ''] = words.filter((word) => occurrences(word) > 0).sort((a, b) => occurrences(a) - occurrences(b));
  const position = lowerCase.indexOf(rarest);
  // Lower case can be longer than the original, so the position may lie past the end of the line.
  const isFarIn = position > 150 && position < line.length;
  return isFarIn ? `…${clip(line.slice(position - 80), MAX_LINE_CHARS)}` : clip(line, MAX_LINE_CHARS);
}
