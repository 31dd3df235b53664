// The index of memory. It holds nothing that the files do not, and follows them whoever changes them.
import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import type { Database } from '../core/journal.ts';
import { openCache } from '../journal/caches.ts';
import { statOf } from '../workspace/paths.ts';
import { digestOf } from '../workspace/text-file.ts';
import { type Entry, readEntry, type Scope } from './entry.ts';
import { contentsOf, type Shelves } from './shelves.ts';
import { passagesOf, searchable } from './terms.ts';

const AT_ONCE = 200;
/** A passage's id is its entry's id times this, plus its number. */
export const PASSAGES = 16_384;
/** A clock that ticks in steps can give two changes one time. */
const UNSETTLED_MS = 50;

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

export type Row = Omit<Entry, 'fields' | 'body' | 'keywords'> & { id: number; scope: Scope; keywords: string };

export interface Catalogue {
  database: Database;
  /**
   * Take in what has changed. With `most`, no more than that many files, and only in folders where one has come or gone,
   * which costs the same however many entries there are.
   */
  follow(most?: number): Promise<void>;
  /** The entries within reach that fit a condition in SQL. */
  rows(where?: string, ...values: (string | number)[]): Row[];
  /** The condition in SQL for being within reach, and in use. */
  inUse(scope?: Scope): string;
  /** Leave no trace of deleted entries in the index's file. */
  scrub(): void;
  close(): void;
}

const stampOf = (path: string): string => {
  const stats = statOf(path);
  return stats && Date.now() - stats.ctimeMs > UNSETTLED_MS ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
};

export function openCatalogue(shelves: Shelves): Catalogue {
  const database = openCache(join(shelves.home, 'indexes', 'memory-1.db'));
  database.exec(SCHEMA);
  /** Once a folder has been looked through it is watched, and only looked through again when it has changed. */
  const clean = new Map<string, { watcher: FSWatcher; stamp: string }>();
  const keys = (): [Scope, string, string][] =>
    [...shelves.roots()].map(([scope, path]) => [scope, digestOf(path), path]);

  function remove(root: string, folder: string, name: string): void {
    for (const { id } of database.query<{ id: number }>(
      'DELETE FROM entries WHERE root = ? AND folder = ? AND name = ? RETURNING id',
      root,
      folder,
      name,
    )) {
      database.query('DELETE FROM entry_words WHERE rowid = ?', id);
      for (const passage of database.query<{ id: number }>(
        'DELETE FROM passages WHERE id BETWEEN ? AND ? RETURNING id',
        id * PASSAGES,
        (id + 1) * PASSAGES - 1,
      ))
        database.query('DELETE FROM passage_words WHERE rowid = CAST(? AS INTEGER)', passage.id);
    }
  }

  function add(root: string, folder: string, name: string, stamp: string, entry: Partial<Entry>): void {
    const { title = name, kind = 'fact', keywords = [], source, updated = 0, retired, problem } = entry;
    const facts = [
      shelves.mask(title),
      kind,
      keywords.join(', ').toLowerCase(),
      source ?? null,
      updated,
      retired ?? null,
      problem ?? null,
    ];
    const [{ id = 0 } = {}] = database.query<{ id: number }>(
      'INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id',
      root,
      folder,
      name,
      stamp,
      ...facts,
    );
    const body = shelves.mask(entry.body || title);
    database.query(
      'INSERT INTO entry_words (rowid, heading, body) VALUES (CAST(? AS INTEGER), ?, ?)',
      id,
      searchable(shelves.mask(`${title} ${keywords.join(' ')}`)),
      searchable(body),
    );
    for (const [number, [from, to]] of passagesOf(body).slice(0, PASSAGES).entries()) {
      const text = body.slice(from, to).trim();
      database.query('INSERT INTO passages VALUES (?, ?, ?)', id * PASSAGES + number, text, digestOf(text));
      database.query(
        'INSERT INTO passage_words (rowid, text) VALUES (CAST(? AS INTEGER), ?)',
        id * PASSAGES + number,
        searchable(text),
      );
    }
  }

  /** Returns how many of `most` are left. */
  async function lookThrough(
    [scope, root, top]: [Scope, string, string],
    folder: string,
    most: number,
  ): Promise<number> {
    const [path, stamp] = [join(top, folder), stampOf(join(top, folder))];
    const { files, folders } = contentsOf(path);
    const known = new Map(
      database
        .query<{ name: string; stamp: string }>(
          'SELECT name, stamp FROM entries WHERE root = ? AND folder = ?',
          root,
          folder,
        )
        .map((row) => [row.name, row.stamp]),
    );
    const changed = files
      .map((name) => ({ name, stamp: stampOf(`${path}/${name}`) }))
      .filter((file) => !file.stamp || known.get(file.name) !== file.stamp);
    for (let from = 0; from < Math.min(changed.length, most); from += AT_ONCE) {
      const batch = changed.slice(from, Math.min(from + AT_ONCE, most));
      const unreadable = (error: unknown): Partial<Entry> => ({
        problem: messageOf(error),
        retired: 'It cannot be read.',
      });
      const entries = await Promise.all(
        batch.map(({ name }) => readEntry(join(path, name), join(scope, folder, name)).catch(unreadable)),
      );
      database.transaction(() => {
        for (const [index, { name, stamp }] of batch.entries()) {
          remove(root, folder, name);
          add(root, folder, name, stamp, entries[index] ?? {});
        }
      });
      await breathe();
    }
    for (const name of files) known.delete(name);
    database.transaction(() => {
      for (const name of known.keys()) remove(root, folder, name);
      for (const name of folders)
        database.query("INSERT OR IGNORE INTO folders VALUES (?, ?, '')", root, join(folder, name));
      if (statOf(path))
        database.query(
          'INSERT OR REPLACE INTO folders VALUES (?, ?, ?)',
          root,
          folder,
          changed.length > most ? '' : stamp,
        );
      else database.query('DELETE FROM folders WHERE root = ? AND folder = ?', root, folder);
    });
    return Math.max(0, most - changed.length);
  }

  function unwatch(path: string): void {
    clean.get(path)?.watcher.close();
    clean.delete(path);
  }

  function startWatching(path: string): void {
    unwatch(path);
    try {
      const watcher = watch(path, { persistent: false }, () => unwatch(path)).on('error', () => unwatch(path));
      clean.set(path, { watcher, stamp: stampOf(path) });
    } catch {} // It is not there, or the system has no watches left: then it is looked through each time.
  }

  async function follow(most = Infinity): Promise<void> {
    const isThorough = most === Infinity;
    await breathe(); // For the news of what was changed just now.
    let left = most;
    for (const key of keys()) {
      const stamps = new Map(
        database
          .query<{ folder: string; stamp: string }>('SELECT folder, stamp FROM folders WHERE root = ?', key[1])
          .map((row) => [row.folder, row.stamp]),
      );
      const folders = new Set(['', ...stamps.keys()]);
      for (const folder of folders) {
        const path = join(key[2], folder);
        const stamp = stampOf(path);
        if (stamp && stamp === stamps.get(folder) && (!isThorough || clean.get(path)?.stamp === stamp)) continue;
        if (!statOf(path) && !stamps.has(folder)) continue;
        if (isThorough) startWatching(path);
        left = await lookThrough(key, folder, left);
        for (const name of contentsOf(path).folders) folders.add(join(folder, name));
      }
    }
  }

  const within = (wanted?: Scope): string =>
    `root IN (${keys().flatMap(([scope, root]) => (!wanted || scope === wanted ? [`'${root}'`] : []))})`;
  let following = Promise.resolve();
  return {
    database,
    inUse: (scope) => `${within(scope)} AND retired IS NULL`,

    follow(most) {
      following = following.catch(() => {}).then(() => follow(most));
      return following;
    },

    rows(where = 'true', ...values) {
      const scopes = new Map(keys().map(([scope, root]) => [root, scope]));
      return database
        .query<Row & Record<'root' | 'folder' | 'name', string>>(
          `SELECT * FROM entries WHERE ${within()} AND ${where}`,
          ...values,
        )
        .map((row) => {
          const scope = scopes.get(row.root) ?? 'user';
          return {
            ...row,
            scope,
            path: join(scope, row.folder, row.name),
            source: row.source ?? undefined,
            retired: row.retired ?? undefined,
            problem: row.problem ?? undefined,
          };
        });
    },

    scrub: () =>
      database.exec(`DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages);
        INSERT INTO entry_words (entry_words) VALUES ('optimize'); INSERT INTO passage_words (passage_words) VALUES ('optimize');
        VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`),

    close() {
      for (const path of [...clean.keys()]) unwatch(path);
      database.close();
    },
  };
}
