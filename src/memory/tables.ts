// The tables of memory's index, and how an entry is written into them.
import { join } from 'node:path';
import type { Database } from '../core/journal.ts';
import { openCache } from '../journal/caches.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import type { Entry } from './entry.ts';
import { passagesOf, searchable } from './terms.ts';

/** A passage's id is its entry's id times this, plus its number. */
export const PASSAGES = 16_384;

const FTS = "content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'";
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS folders (root, folder, stamp, PRIMARY KEY (root, folder));
  CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, root, folder, name, stamp, title, kind, keywords, source, updated, retired, problem, UNIQUE (root, folder, name));
  CREATE INDEX IF NOT EXISTS entries_by_kind ON entries (root, kind, updated);
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, text, digest);
  CREATE TABLE IF NOT EXISTS vectors (model, digest, vector, PRIMARY KEY (model, digest));
  CREATE VIRTUAL TABLE IF NOT EXISTS entry_words USING fts5 (heading, body, ${FTS});
  CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5 (text, ${FTS});`;

type Place = Record<'root' | 'folder' | 'name', string>;

export function openTables(home: string): Database {
  const database = openCache(join(home, 'indexes', 'memory-1.db'));
  database.exec(SCHEMA);
  return database;
}

function stamps(database: Database, sql: string, ...values: string[]): Map<string, string> {
  return new Map(
    database.query<{ name: string; stamp: string }>(sql, ...values).map(({ name, stamp }) => [name, stamp]),
  );
}

export const folderStamps = (database: Database, root: string): Map<string, string> =>
  stamps(database, 'SELECT folder AS name, stamp FROM folders WHERE root = ?', root);

export const entryStamps = (database: Database, root: string, folder: string): Map<string, string> =>
  stamps(database, 'SELECT name, stamp FROM entries WHERE root = ? AND folder = ?', root, folder);

export function removeEntry(database: Database, { root, folder, name }: Place): void {
  const idsOf = (sql: string, ...values: (string | number)[]): number[] =>
    database.query<{ id: number }>(`${sql} RETURNING id`, ...values).map(({ id }) => id);
  for (const id of idsOf('DELETE FROM entries WHERE root = ? AND folder = ? AND name = ?', root, folder, name)) {
    database.query('DELETE FROM entry_words WHERE rowid = ?', id);
    for (const passage of idsOf('DELETE FROM passages WHERE id >= ? AND id < ?', id * PASSAGES, (id + 1) * PASSAGES))
      database.query('DELETE FROM passage_words WHERE rowid = CAST(? AS INTEGER)', passage);
  }
}

/** In place of what was there. */
export function putEntry(
  database: Database,
  place: Place,
  stamp: string,
  entry: Partial<Entry>,
  mask: (text: string) => string,
): void {
  const { root, folder, name } = place;
  const {
    title = name,
    kind = 'fact',
    keywords = [],
    source = null,
    updated = 0,
    retired = null,
    problem = null,
  } = entry;
  removeEntry(database, place);
  const facts = [mask(title), kind, keywords.join(', ').toLowerCase(), source, updated, retired, problem];
  const values = [root, folder, name, stamp, ...facts];
  const [{ id = 0 } = {}] = database.query<{ id: number }>(
    'INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id',
    ...values,
  );
  const body = mask(entry.body || title);
  const words = [mask(`${title} ${keywords.join(' ')}`), body].map(searchable);
  database.query('INSERT INTO entry_words (rowid, heading, body) VALUES (CAST(? AS INTEGER), ?, ?)', id, ...words);
  for (const [number, [from, to]] of passagesOf(body).slice(0, PASSAGES).entries()) {
    const [passage, text] = [id * PASSAGES + number, body.slice(from, to).trim()];
    database.query('INSERT INTO passages VALUES (?, ?, ?)', passage, text, digestOf(text));
    database.query('INSERT INTO passage_words (rowid, text) VALUES (CAST(? AS INTEGER), ?)', passage, searchable(text));
  }
}

export const scrub = (database: Database): void =>
  database.exec(`DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages);
        INSERT INTO entry_words (entry_words) VALUES ('optimize'); INSERT INTO passage_words (passage_words) VALUES ('optimize');
        VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`);
