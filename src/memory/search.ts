// Ranking entries: by the whole entry and by its best passage, and by meaning too where there are embeddings.

import { UsageError } from '../util/errors.ts';
import { matching } from '../util/fts-query.ts';
import type { Scope } from './entry.ts';
import type { Catalogue, Row } from './search-index.ts';
import { PASSAGES } from './tables.ts';
import { termsOf } from './terms.ts';

const CANDIDATES = 200;
const WEIGHTS = { heading: 3, entry: 1, passage: 1, meaning: 1 };

export interface Query {
  query?: string;
  scope?: Scope;
  kinds?: readonly string[];
  /** All must be among the entry's keywords. */
  keywords?: string[];
  /** Days, both included. */
  since?: string;
  until?: string;
  limit: number;
}

export type Hit = Row & { passage: string };
/** A score for each passage, by its id. */
export type Scores = Iterable<[number, number]>;

function conditionOf(
  catalogue: Catalogue,
  { scope, kinds, keywords = [], since, until }: Query,
): [string, ...(string | number)[]] {
  function timeOf(day: string): number {
    if (!/^\d{4}-\d\d-\d\d$/.test(day) || Number.isNaN(Date.parse(day)))
      throw new UsageError(`"${day}" is no date. Write it as 2026-03-31.`);
    return Date.parse(day);
  }
  const parts: [string, string | number][] = keywords.map((word) => [
    "instr(', ' || keywords || ',', ', ' || ? || ',')",
    word.trim().toLowerCase(),
  ]);
  if (kinds) parts.push(['kind IN (SELECT value FROM json_each(?))', JSON.stringify(kinds)]);
  if (since) parts.push(['updated >= ?', timeOf(since)]);
  if (until) parts.push(['updated < ?', timeOf(until) + 86_400_000]);
  return [[catalogue.inUse(scope), ...parts.map(([sql]) => sql)].join(' AND '), ...parts.map(([, value]) => value)];
}

/** With no words to go by, the newest come first. */
export function search(catalogue: Catalogue, query: Query, meaning: Scores = []): Hit[] {
  const { database } = catalogue;
  const [condition, ...values] = conditionOf(catalogue, query);
  const hitOf = (row: Row, passage = row.id * PASSAGES): Hit => ({
    ...row,
    passage: String(database.query('SELECT text FROM passages WHERE id = ?', passage)[0]?.text ?? ''),
  });
  const terms = termsOf(query.query ?? '');
  if (!terms.length)
    return catalogue
      .rows(`${condition} ORDER BY updated DESC LIMIT ?`, ...values, query.limit)
      .map((row) => hitOf(row));

  const match = matching(terms, 'OR');
  const best = (table: string, rank: string, entry: string): Scores =>
    database
      .query<{ id: number; score: number }>(
        `SELECT ${table}.rowid AS id, -${rank} AS score FROM ${table} CROSS JOIN entries ON entries.id = ${entry}
         WHERE ${table} MATCH ? AND ${condition} ORDER BY score DESC LIMIT ${Math.max(CANDIDATES, query.limit)}`,
        match,
        ...values,
      )
      .map(({ id, score }) => [table === 'entry_words' ? id * PASSAGES : id, score]);
  const fits = (id: number): boolean =>
    database.query(`SELECT 1 FROM entries WHERE id = ? AND ${condition}`, Math.floor(id / PASSAGES), ...values).length >
    0;
  const near: [number, number][] = [];
  for (const scored of meaning) if (fits(scored[0]) && near.push(scored) >= CANDIDATES) break;

  const totals = new Map<number, { total: number; passage?: number }>();
  /** An entry counts with its best passage, as a share of the best of all. */
  function tally(scores: Scores, weight: number, isOfPassages: boolean): void {
    const seen = new Set<number>();
    let top: number | undefined;
    for (const [passage, score] of scores) {
      const id = Math.floor(passage / PASSAGES);
      top ??= score || 1;
      if (seen.has(id)) continue;
      seen.add(id);
      const old = totals.get(id);
      totals.set(id, {
        total: (old?.total ?? 0) + (weight * score) / top,
        passage: old?.passage ?? (isOfPassages ? passage : undefined),
      });
    }
  }
  tally(best('entry_words', `bm25(entry_words, ${WEIGHTS.heading}, 1)`, 'entry_words.rowid'), WEIGHTS.entry, false);
  tally(best('passage_words', 'bm25(passage_words)', `passage_words.rowid / ${PASSAGES}`), WEIGHTS.passage, true);
  tally(near, WEIGHTS.meaning, true);

  return [...totals]
    .sort(([, a], [, b]) => b.total - a.total)
    .slice(0, query.limit)
    .flatMap(([id, { passage }]) => catalogue.rows('id = ?', id).map((row) => hitOf(row, passage)));
}

/** How many of a text's words an entry has. One in its title or keywords counts twice. */
export function wordsInCommon({ database }: Catalogue, { id }: Row, text: string): { shared: number; of: number } {
  const has = (match: string): number =>
    database.query('SELECT 1 FROM entry_words WHERE entry_words MATCH ? AND rowid = CAST(? AS INTEGER)', match, id)
      .length;
  const terms = termsOf(text).map((term) => matching([term], 'OR'));
  return { shared: terms.reduce((sum, term) => sum + has(term) + has(`heading: ${term}`), 0), of: terms.length };
}
