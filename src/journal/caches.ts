// Opening the databases that many processes may use at once: the caches, and the snapshot store.
import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { DamageError, isDamage, withStorageErrors } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { openDatabase } from './sqlite.ts';

const BUSY_TIMEOUT_MS = 30_000;
/** A larger cache takes too long to check when it is opened, so its damage is found by the query that meets it. */
const MAX_CHECKED_BYTES = 1e6;

export function removeDatabase(path: string): void {
  for (const suffix of ['-wal', '-shm', '']) rmSync(path + suffix, { force: true });
}

export const inodeAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

/**
 * A `Database` whose every call goes through `around`, which supplies the real one. The calls inside a transaction use
 * the same database as the transaction, and do not go through `around` again.
 */
export function wrapDatabase(around: <T>(use: (database: Database) => T) => T, close: Database['close']): Database {
  let inUse: Database | undefined;
  function through<T>(use: (database: Database) => T): T {
    if (inUse) return use(inUse);
    return around((database) => {
      inUse = database;
      try {
        return use(database);
      } finally {
        inUse = undefined;
      }
    });
  }
  return {
    exec: (sql) => through((database) => database.exec(sql)),
    query: (sql, ...values) => through((database) => database.query(sql, ...values)),
    transaction: (work) => through((database) => database.transaction(work)),
    close,
  };
}

/**
 * A cache only saves time, so a damaged one is deleted. If the damage shows on opening, a new cache is created at once.
 * If a later query finds it, that query fails, and the next to open the cache creates it.
 */
export function openCache(path: string, onDiscarded?: () => void): Database {
  const database = withStorageErrors(path, () => openOrRecreate(path));
  const inode = inodeAt(path);
  function discardIfDamaged<T>(use: (database: Database) => T): T {
    try {
      return use(database);
    } catch (error) {
      if (isDamage(error) && inodeAt(path) === inode) {
        removeDatabase(path);
        onDiscarded?.();
      }
      throw error;
    }
  }
  const hint = 'It is only a cache, and has been deleted. A resume or the next run builds it again.';
  return wrapDatabase((use) => withStorageErrors(path, () => discardIfDamaged(use), hint), database.close);
}

function openOrRecreate(path: string): Database {
  let database: Database | undefined;
  try {
    const { size = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
    database = openSharedDatabase(path);
    const isChecked = size > 0 && size <= MAX_CHECKED_BYTES;
    if (isChecked && database.query('PRAGMA quick_check(1)')[0]?.quick_check !== 'ok') throw new DamageError();
    return database;
  } catch (error) {
    database?.close();
    if (!isDamage(error)) throw error;
    removeDatabase(path);
    return openSharedDatabase(path);
  }
}

export function openSharedDatabase(path: string): Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    const database = openDatabase(path, BUSY_TIMEOUT_MS);
    try {
      database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; SELECT count(*) FROM sqlite_schema');
      return database;
    } catch (error) {
      database.close();
      // If two processes switch a new file to WAL at once, SQLite fails one of them without waiting, so try again.
      if (!messageOf(error).includes('database is locked') || performance.now() > deadline) throw error;
    }
  }
}
