// Ranks entries by BM25 over the whole entry and over its best passage, and by similarity if there are embeddings.
import { UsageError } from '../util/errors.ts';
import { ftsMatchExpression } from '../util/fts-query.ts';
import type { MemoryScope } from './entry.ts';
import type { IndexedEntry, MemoryIndex } from './search-index.ts';
import { MAX_PASSAGES_PER_ENTRY } from './tables.ts';
import { searchTerms } from './terms.ts';

const MAX_CANDIDATES = 200;
const WEIGHTS = { heading: 3, entry: 1, passage: 1, semantic: 1 };

export interface MemoryQuery {
  query?: string;
  scope?: MemoryScope;
  kinds?: readonly string[];
  /** All must be among the entry's keywords. */
  keywords?: string[];
  /** Days as YYYY-MM-DD. Both are inclusive. */
  since?: string;
  until?: string;
  limit: number;
}

/** An entry, with the passage that matches best. */
export type MemoryHit = IndexedEntry & { passage: string };
/** Pairs of a passage's id and its score, best first. */
export type PassageScores = Iterable<[number, number]>;

function parseDay(day: string): number {
  if (!/^\d{4}-\d\d-\d\d$/.test(day) || Number.isNaN(Date.parse(day)))
    throw new UsageError(`"${day}" is no date. Write it as 2026-03-31.`);
  return Date.parse(day);
}

/** The query's filters as an SQL condition on `entries`, with the values of its parameters. */
function buildFilter(
  searchIndex: MemoryIndex,
  { scope, kinds, keywords = [], since, until }: MemoryQuery,
): { condition: string; values: (string | number)[] } {
  const conditions = [searchIndex.activeCondition(scope)];
  const values: (string | number)[] = [];
  function add(condition: string, value: string | number): void {
    conditions.push(condition);
    values.push(value);
  }
  for (const word of keywords) add("instr(', ' || keywords || ',', ', ' || ? || ',')", word.trim().toLowerCase());
  if (kinds) add('kind IN (SELECT value FROM json_each(?))', JSON.stringify(kinds));
  if (since) add('updated >= ?', parseDay(since));
  if (until) add('updated < ?', parseDay(until) + 86_400_000);
  return { condition: conditions.join(' AND '), values };
}

/** Returns the best entries first, or the newest if the query has no words. */
export function searchEntries(
  searchIndex: MemoryIndex,
  query: MemoryQuery,
  semanticScores: PassageScores = [],
): MemoryHit[] {
  const { database } = searchIndex;
  const { condition, values } = buildFilter(searchIndex, query);
  const toHit = (row: IndexedEntry, passage = row.id * MAX_PASSAGES_PER_ENTRY): MemoryHit => ({
    ...row,
    passage: String(database.query('SELECT text FROM passages WHERE id = ?', passage)[0]?.text ?? ''),
  });
  const terms = searchTerms(query.query ?? '');
  if (!terms.length) {
    const newest = searchIndex.rows(`${condition} ORDER BY updated DESC LIMIT ?`, ...values, query.limit);
    return newest.map((row) => toHit(row));
  }

  const match = ftsMatchExpression(terms, 'OR');
  /** `rank` and `entryId` are SQL expressions. A whole entry is scored under the id of its first passage. */
  const fullTextScores = (table: string, rank: string, entryId: string): PassageScores =>
    database
      .query<{ id: number; score: number }>(
        `SELECT ${table}.rowid AS id, -${rank} AS score FROM ${table} CROSS JOIN entries ON entries.id = ${entryId}
         WHERE ${table} MATCH ? AND ${condition} ORDER BY score DESC LIMIT ${Math.max(MAX_CANDIDATES, query.limit)}`,
        match,
        ...values,
      )
      .map(({ id, score }) => [table === 'entry_words' ? id * MAX_PASSAGES_PER_ENTRY : id, score]);

  const similar: [number, number][] = [];
  for (const [passage, score] of semanticScores) {
    const entryId = Math.floor(passage / MAX_PASSAGES_PER_ENTRY);
    const passesFilter =
      database.query(`SELECT 1 FROM entries WHERE id = ? AND ${condition}`, entryId, ...values).length > 0;
    if (passesFilter) similar.push([passage, score]);
    if (similar.length >= MAX_CANDIDATES) break;
  }

  const totals = new Map<number, { total: number; passage?: number }>();
  /** Adds each entry's best score in one ranking to its total, as a fraction of that ranking's top score. */
  function addRanking(scores: PassageScores, weight: number, ranksPassages: boolean): void {
    const seen = new Set<number>();
    let topScore: number | undefined;
    for (const [passage, score] of scores) {
      const id = Math.floor(passage / MAX_PASSAGES_PER_ENTRY);
      topScore ??= score || 1;
      if (seen.has(id)) continue;
      seen.add(id);
      const old = totals.get(id);
      totals.set(id, {
        total: (old?.total ?? 0) + (weight * score) / topScore,
        passage: old?.passage ?? (ranksPassages ? passage : undefined),
      });
    }
  }
  const byEntry = fullTextScores('entry_words', `bm25(entry_words, ${WEIGHTS.heading}, 1)`, 'entry_words.rowid');
  const byPassage = fullTextScores(
    'passage_words',
    'bm25(passage_words)',
    `passage_words.rowid / ${MAX_PASSAGES_PER_ENTRY}`,
  );
  addRanking(byEntry, WEIGHTS.entry, false);
  addRanking(byPassage, WEIGHTS.passage, true);
  addRanking(similar, WEIGHTS.semantic, true);

  return [...totals]
    .sort(([, a], [, b]) => b.total - a.total)
    .slice(0, query.limit)
    .flatMap(([id, { passage }]) => searchIndex.rows('id = ?', id).map((row) => toHit(row, passage)));
}

/** How many of a text's search terms an entry contains. A term in its title or keywords counts twice. */
export function countSharedTerms(
  { database }: MemoryIndex,
  { id }: IndexedEntry,
  text: string,
): { shared: number; of: number } {
  const countMatches = (match: string): number =>
    database.query('SELECT 1 FROM entry_words WHERE entry_words MATCH ? AND rowid = CAST(? AS INTEGER)', match, id)
      .length;
  const terms = searchTerms(text).map((term) => ftsMatchExpression([term], 'OR'));
  return {
    shared: terms.reduce((sum, term) => sum + countMatches(term) + countMatches(`heading: ${term}`), 0),
    of: terms.length,
  };
}
