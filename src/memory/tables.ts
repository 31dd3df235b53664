// The SQLite tables of memory's search index, and writing an entry into them.
import { join } from 'node:path';
import type { Database } from '../core/journal.ts';
import { openCache } from '../journal/caches.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import type { MemoryEntry } from './entry.ts';
import { passagesOf, toIndexedText } from './terms.ts';

/** A passage's id is its entry's id times this, plus its position in the entry. */
export const MAX_PASSAGES_PER_ENTRY = 16_384;

const FTS_OPTIONS = "content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'";
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS folders (root, folder, stamp, PRIMARY KEY (root, folder));
  CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, root, folder, name, stamp, title, kind, keywords, source, updated, retired, problem, UNIQUE (root, folder, name));
  CREATE INDEX IF NOT EXISTS entries_by_kind ON entries (root, kind, updated);
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, text, digest);
  CREATE TABLE IF NOT EXISTS vectors (model, digest, vector, PRIMARY KEY (model, digest));
  CREATE VIRTUAL TABLE IF NOT EXISTS entry_words USING fts5 (heading, body, ${FTS_OPTIONS});
  CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5 (text, ${FTS_OPTIONS});`;

type EntryKey = Record<'root' | 'folder' | 'name', string>;

export function openTables(home: string): Database {
  const database = openCache(join(home, 'indexes', 'memory-1.db'));
  database.exec(SCHEMA);
  return database;
}

function queryStamps(database: Database, sql: string, ...values: string[]): Map<string, string> {
  return new Map(
    database.query<{ name: string; stamp: string }>(sql, ...values).map(({ name, stamp }) => [name, stamp]),
  );
}

export const readFolderStamps = (database: Database, root: string): Map<string, string> =>
  queryStamps(database, 'SELECT folder AS name, stamp FROM folders WHERE root = ?', root);

export const readEntryStamps = (database: Database, root: string, folder: string): Map<string, string> =>
  queryStamps(database, 'SELECT name, stamp FROM entries WHERE root = ? AND folder = ?', root, folder);

export function removeEntry(database: Database, { root, folder, name }: EntryKey): void {
  const deleteReturningIds = (sql: string, ...values: (string | number)[]): number[] =>
    database.query<{ id: number }>(`${sql} RETURNING id`, ...values).map(({ id }) => id);
  for (const id of deleteReturningIds(
    'DELETE FROM entries WHERE root = ? AND folder = ? AND name = ?',
    root,
    folder,
    name,
  )) {
    database.query('DELETE FROM entry_words WHERE rowid = ?', id);
    for (const passage of deleteReturningIds(
      'DELETE FROM passages WHERE id >= ? AND id < ?',
      id * MAX_PASSAGES_PER_ENTRY,
      (id + 1) * MAX_PASSAGES_PER_ENTRY,
    ))
      database.query('DELETE FROM passage_words WHERE rowid = CAST(? AS INTEGER)', passage);
  }
}

/** Inserts an entry and its passages, replacing any earlier version. */
export function putEntry(
  database: Database,
  key: EntryKey,
  stamp: string,
  entry: Partial<MemoryEntry>,
  mask: (text: string) => string,
): void {
  const { root, folder, name } = key;
  const {
    title = name,
    kind = 'fact',
    keywords = [],
    source = null,
    updated = 0,
    retired = null,
    problem = null,
  } = entry;
  removeEntry(database, key);
  const metadata = [mask(title), kind, keywords.join(', ').toLowerCase(), source, updated, retired, problem];
  const values = [root, folder, name, stamp, ...metadata];
  const [inserted] = database.query<{ id: number }>(
    'INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id',
    ...values,
  );
  const id = inserted?.id ?? 0;
  const body = mask(entry.body || title);
  const words = [mask(`${title} ${keywords.join(' ')}`), body].map(toIndexedText);
  database.query('INSERT INTO entry_words (rowid, heading, body) VALUES (CAST(? AS INTEGER), ?, ?)', id, ...words);
  for (const [position, [from, to]] of passagesOf(body).slice(0, MAX_PASSAGES_PER_ENTRY).entries()) {
    const passage = id * MAX_PASSAGES_PER_ENTRY + position;
    const text = body.slice(from, to).trim();
    database.query('INSERT INTO passages VALUES (?, ?, ?)', passage, text, digestOf(text));
    database.query(
      'INSERT INTO passage_words (rowid, text) VALUES (CAST(? AS INTEGER), ?)',
      passage,
      toIndexedText(text),
    );
  }
}

/** Deleted text lingers in the full-text index, in free pages and in the write-ahead log. This rewrites all three. */
export const scrub = (database: Database): void =>
  database.exec(`DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages);
        INSERT INTO entry_words (entry_words) VALUES ('optimize'); INSERT INTO passage_words (passage_words) VALUES ('optimize');
        VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`);
