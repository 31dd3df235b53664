// The search index of memory. It is only a cache of the files, and is synced with them whoever has changed them.
import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import { type MemoryEntry, type MemoryScope, readEntry } from './entry.ts';
import { listMemoryDirectory, type MemoryStore } from './store.ts';
import { openTables, putEntry, readEntryStamps, readFolderStamps, removeEntry, scrub } from './tables.ts';

const BATCH_SIZE = 200;
/** Long enough for a run's first request to be sent before the sync competes with it. */
const BACKGROUND_SYNC_DELAY_MS = 200;
/** File times have a coarse resolution, so a file that changed just now could change again and keep its time. */
const MIN_STAMP_AGE_MS = 50;

export type IndexedEntry = Omit<MemoryEntry, 'fields' | 'body' | 'keywords'> & {
  id: number;
  scope: MemoryScope;
  keywords: string;
};

export interface MemoryIndex {
  database: Database;
  /**
   * Indexes the files that have changed. With `maxFiles` it is a quick sync: it indexes no more than that many, and
   * scans only directories in which a file was added or removed, so its cost does not grow with the number of entries.
   */
  sync(maxFiles?: number): Promise<void>;
  /** Schedules a full sync in the background, so that the first search need not check every file. */
  syncInBackground(): void;
  /** The entries of this project's scopes that match an SQL condition. */
  rows(where?: string, ...values: (string | number)[]): IndexedEntry[];
  /** An SQL condition for the entries that are not retired, in one of this project's scopes or in all of them. */
  activeCondition(scope?: MemoryScope): string;
  /** Removes every trace of deleted entries from the index's file. */
  scrub(): void;
  close(): void;
}

/** A scope's directory. `key` stands for it in the tables' `root` column. */
type ScopeRoot = { scope: MemoryScope; key: string; path: string };
type StampedFile = { name: string; stamp: string };

const unreadableEntry = (error: unknown): Partial<MemoryEntry> => ({
  problem: messageOf(error),
  retired: 'It cannot be read.',
});

/**
 * A value that changes whenever the file does. It is empty, which means "check again", for a missing or very new file.
 */
const readStamp = (path: string): string => {
  const stats = statOf(path);
  return stats && Date.now() - stats.ctimeMs > MIN_STAMP_AGE_MS ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
};

export function openMemoryIndex(store: MemoryStore): MemoryIndex {
  const database = openTables(store.home);
  /**
   * The directories that were scanned and have not changed since. A watcher removes its directory at the first change.
   */
  const watched = new Map<string, { watcher: FSWatcher; stamp: string }>();
  let isClosed = false;
  const roots = (): ScopeRoot[] => [...store.roots()].map(([scope, path]) => ({ scope, key: digestOf(path), path }));

  async function indexFiles(
    { scope, key: root, path }: ScopeRoot,
    folder: string,
    files: StampedFile[],
  ): Promise<void> {
    const entries = await Promise.all(
      files.map(({ name }) => readEntry(join(path, folder, name), join(scope, folder, name)).catch(unreadableEntry)),
    );
    database.transaction(() => {
      for (const [index, { name, stamp }] of files.entries())
        putEntry(database, { root, folder, name }, stamp, entries[index] ?? {}, store.mask);
    });
  }

  /** Indexes up to `maxFiles` changed files of one directory. Returns how many had changed, and its subdirectories. */
  async function scanFolder(
    root: ScopeRoot,
    folder: string,
    maxFiles: number,
  ): Promise<{ changed: number; subfolders: string[] }> {
    const path = join(root.path, folder);
    const stamp = readStamp(path);
    const { files, folders } = listMemoryDirectory(path);
    const known = readEntryStamps(database, root.key, folder);
    const changed = files
      .map((name) => ({ name, stamp: readStamp(`${path}/${name}`) }))
      .filter((file) => !file.stamp || known.get(file.name) !== file.stamp);
    const toIndex = changed.slice(0, maxFiles);
    for (let from = 0; from < toIndex.length; from += BATCH_SIZE) {
      await indexFiles(root, folder, toIndex.slice(from, from + BATCH_SIZE));
      await yieldToEventLoop();
    }
    for (const name of files) known.delete(name);
    const subfolders = folders.map((name) => join(folder, name));
    database.transaction(() => {
      for (const name of known.keys()) removeEntry(database, { root: root.key, folder, name });
      for (const each of subfolders) database.query("INSERT OR IGNORE INTO folders VALUES (?, ?, '')", root.key, each);
      if (statOf(path)) {
        // An empty stamp makes the next sync scan the directory again, for the files that were over the limit.
        const newStamp = changed.length > maxFiles ? '' : stamp;
        database.query('INSERT OR REPLACE INTO folders VALUES (?, ?, ?)', root.key, folder, newStamp);
      } else {
        database.query('DELETE FROM folders WHERE root = ? AND folder = ?', root.key, folder);
      }
    });
    return { changed: changed.length, subfolders };
  }

  function unwatch(path: string): void {
    watched.get(path)?.watcher.close();
    watched.delete(path);
  }

  function startWatching(path: string): void {
    unwatch(path);
    try {
      const watcher = watch(path, { persistent: false }, () => unwatch(path)).on('error', () => unwatch(path));
      watched.set(path, { watcher, stamp: readStamp(path) });
    } catch {} // The directory is missing, or the system has no watches left. Then every sync scans it.
  }

  async function syncFiles(maxFiles = Infinity): Promise<void> {
    const isFullSync = maxFiles === Infinity;
    await yieldToEventLoop(); // Lets the watchers report what changed just now.
    let filesLeft = maxFiles;
    for (const root of roots()) {
      const stamps = readFolderStamps(database, root.key);
      const folders = new Set(['', ...stamps.keys()]);
      for (const folder of folders) {
        if (isClosed) return;
        const path = join(root.path, folder);
        const stamp = readStamp(path);
        const hasSameFiles = stamp !== '' && stamp === stamps.get(folder);
        // Editing a file in place does not change its directory's stamp. Only a watcher can rule that out.
        if (hasSameFiles && (!isFullSync || watched.get(path)?.stamp === stamp)) continue;
        if (!statOf(path) && !stamps.has(folder)) continue;
        if (isFullSync) startWatching(path);
        const { changed, subfolders } = await scanFolder(root, folder, filesLeft).catch((error) => {
          unwatch(path); // So that the next sync scans it again.
          throw error;
        });
        filesLeft = Math.max(0, filesLeft - changed);
        for (const each of subfolders) folders.add(each);
      }
    }
  }

  function rootCondition(onlyScope?: MemoryScope): string {
    const keys = roots()
      .filter(({ scope }) => !onlyScope || scope === onlyScope)
      .map(({ key }) => `'${key}'`);
    return `root IN (${keys.join(',')})`;
  }

  const oneAtATime = pLimit(1);
  let backgroundSync: NodeJS.Timeout | undefined;
  return {
    database,
    activeCondition: (scope) => `${rootCondition(scope)} AND retired IS NULL`,
    sync: (maxFiles) => oneAtATime(() => syncFiles(maxFiles)),

    syncInBackground() {
      // An error is ignored here, because the next search runs into it too and reports it.
      backgroundSync ??= setTimeout(() => oneAtATime(syncFiles).catch(() => {}), BACKGROUND_SYNC_DELAY_MS).unref();
    },

    rows(where = 'true', ...values) {
      const scopes = new Map(roots().map(({ scope, key }) => [key, scope]));
      return database
        .query<IndexedEntry & Record<'root' | 'folder' | 'name', string>>(
          `SELECT * FROM entries WHERE ${rootCondition()} AND ${where}`,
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
      clearTimeout(backgroundSync);
      for (const path of [...watched.keys()]) unwatch(path);
      database.close();
    },
  };
}
