// A file lock that the kernel holds for a process: it is released the instant its holder dies, and never while it
// sleeps. Node has no file locks of its own, so this is an open transaction on an empty SQLite database.
import { existsSync, truncateSync } from 'node:fs';
import { isDamage } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { openDatabase } from './sqlite.ts';

/** Long enough to outlast another process's `isLocked`, which takes the lock for a moment. */
const LOCK_WAIT_MS = 250;

/** Returns a function that releases the lock, or undefined if someone else holds it. */
export function tryLock(path: string, waitMs = LOCK_WAIT_MS): (() => void) | undefined {
  const database = tryOpen(path, waitMs, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  if (!database) return undefined;
  return () => database.close();
}

export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const database = tryOpen(path, 0, 'SELECT 1 FROM sqlite_schema');
  database?.close();
  return !database;
}

function tryOpen(path: string, waitMs: number, sql: string): Database | undefined {
  const database = openDatabase(path, waitMs);
  try {
    database.exec(sql);
    return database;
  } catch (error) {
    database.close();
    if (messageOf(error).includes('database is locked')) return undefined;
    if (!isDamage(error)) throw error;
    // The file is damaged. It could be read, so nobody holds the lock, and it has no content to lose.
    truncateSync(path);
    return tryOpen(path, waitMs, sql);
  }
}
