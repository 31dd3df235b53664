// The index of memory. It holds nothing that the files do not, and follows them whoever changes them.

import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import { type Entry, readEntry, type Scope } from './entry.ts';
import { contentsOf, type Shelves } from './store.ts';
import { entryStamps, folderStamps, openTables, putEntry, removeEntry, scrub } from './tables.ts';

const AT_ONCE = 200;
/** By then a run's first request is on its way. */
const SOON_MS = 200;
/** A clock that ticks in steps can give two changes one time. */
const UNSETTLED_MS = 50;

export type Row = Omit<Entry, 'fields' | 'body' | 'keywords'> & { id: number; scope: Scope; keywords: string };

export interface Catalogue {
  database: Database;
  /**
   * Take in what has changed. With `most`, no more than that many files, and only in folders where one has come or gone,
   * which costs the same however many entries there are.
   */
  follow(most?: number): Promise<void>;
  /** Begin to follow in a moment, so that the first search need not look at every file. */
  followSoon(): void;
  /** The entries within reach that fit a condition in SQL. */
  rows(where?: string, ...values: (string | number)[]): Row[];
  /** The condition in SQL for being within reach, and in use. */
  inUse(scope?: Scope): string;
  /** Leave no trace of deleted entries in the index's file. */
  scrub(): void;
  close(): void;
}

/** A scope's folder, and the name that it has in the tables. */
type Root = { scope: Scope; key: string; path: string };
type Stamped = { name: string; stamp: string };

const unreadable = (error: unknown): Partial<Entry> => ({ problem: messageOf(error), retired: 'It cannot be read.' });

const stampOf = (path: string): string => {
  const stats = statOf(path);
  return stats && Date.now() - stats.ctimeMs > UNSETTLED_MS ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
};

export function openCatalogue(shelves: Shelves): Catalogue {
  const database = openTables(shelves.home);
  /** Once a folder has been looked through it is watched, and only looked through again when it has changed. */
  const clean = new Map<string, { watcher: FSWatcher; stamp: string }>();
  let isClosed = false;
  const roots = (): Root[] => [...shelves.roots()].map(([scope, path]) => ({ scope, key: digestOf(path), path }));

  async function takeIn({ scope, key: root, path }: Root, folder: string, files: Stamped[]): Promise<void> {
    const entries = await Promise.all(
      files.map(({ name }) => readEntry(join(path, folder, name), join(scope, folder, name)).catch(unreadable)),
    );
    database.transaction(() => {
      for (const [index, { name, stamp }] of files.entries())
        putEntry(database, { root, folder, name }, stamp, entries[index] ?? {}, shelves.mask);
    });
  }

  /** It takes in no more than `most` files. Returns how many have changed, and the folders in this one. */
  async function lookThrough(root: Root, folder: string, most: number): Promise<{ changed: number; below: string[] }> {
    const path = join(root.path, folder);
    const stamp = stampOf(path);
    const { files, folders } = contentsOf(path);
    const known = entryStamps(database, root.key, folder);
    const changed = files
      .map((name) => ({ name, stamp: stampOf(`${path}/${name}`) }))
      .filter((file) => !file.stamp || known.get(file.name) !== file.stamp);
    const taken = changed.slice(0, most);
    for (let from = 0; from < taken.length; from += AT_ONCE) {
      await takeIn(root, folder, taken.slice(from, from + AT_ONCE));
      await breathe();
    }
    for (const name of files) known.delete(name);
    const below = folders.map((name) => join(folder, name));
    database.transaction(() => {
      for (const name of known.keys()) removeEntry(database, { root: root.key, folder, name });
      for (const each of below) database.query("INSERT OR IGNORE INTO folders VALUES (?, ?, '')", root.key, each);
      if (!statOf(path)) database.query('DELETE FROM folders WHERE root = ? AND folder = ?', root.key, folder);
      else
        database.query(
          'INSERT OR REPLACE INTO folders VALUES (?, ?, ?)',
          root.key,
          folder,
          changed.length > most ? '' : stamp,
        );
    });
    return { changed: changed.length, below };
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
    for (const root of roots()) {
      const stamps = folderStamps(database, root.key);
      const folders = new Set(['', ...stamps.keys()]);
      for (const folder of folders) {
        if (isClosed) return;
        const path = join(root.path, folder);
        const stamp = stampOf(path);
        if (stamp && stamp === stamps.get(folder) && (!isThorough || clean.get(path)?.stamp === stamp)) continue;
        if (!statOf(path) && !stamps.has(folder)) continue;
        if (isThorough) startWatching(path);
        const { changed, below } = await lookThrough(root, folder, left).catch((error) => {
          unwatch(path); // It is not clean, and is looked through again.
          throw error;
        });
        left = Math.max(0, left - changed);
        for (const each of below) folders.add(each);
      }
    }
  }

  const within = (wanted?: Scope): string =>
    `root IN (${roots().flatMap(({ scope, key }) => (!wanted || scope === wanted ? [`'${key}'`] : []))})`;
  const inTurn = pLimit(1);
  let soon: NodeJS.Timeout | undefined;
  return {
    database,
    inUse: (scope) => `${within(scope)} AND retired IS NULL`,
    follow: (most) => inTurn(() => follow(most)),

    followSoon() {
      // Whatever is wrong, the next search will meet it too, and report it.
      soon ??= setTimeout(() => inTurn(follow).catch(() => {}), SOON_MS).unref();
    },

    rows(where = 'true', ...values) {
      const scopes = new Map(roots().map(({ scope, key }) => [key, scope]));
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

    scrub: () => scrub(database),

    close() {
      isClosed = true;
      clearTimeout(soon);
      for (const path of [...clean.keys()]) unwatch(path);
      database.close();
    },
  };
}
