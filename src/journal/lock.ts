// A file lock that the kernel holds for a process: it is released the instant its holder dies, and never while it
// sleeps. Node has no file locks of its own, so this is an open transaction on an empty SQLite database.
import { existsSync, truncateSync } from 'node:fs';
import { isDamage } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { openDatabase } from './sqlite.ts';

/** Long enough to outlast another process's `isLocked`, which takes the lock for a moment. */
const PATIENCE_MS = 250;

/** Returns a function that releases the lock, or undefined if someone else holds it. */
export function lock(path: string, patienceMs = PATIENCE_MS): (() => void) | undefined {
  const database = attempt(path, patienceMs, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  if (!database) return undefined;
  return () => database.close();
}

export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const database = attempt(path, 0, 'SELECT 1 FROM sqlite_schema');
  database?.close();
  return !database;
}

function attempt(path: string, patienceMs: number, sql: string): Database | undefined {
  const database = openDatabase(path, patienceMs);
  try {
    database.exec(sql);
    return database;
  } catch (error) {
    database.close();
    if (messageOf(error).includes('database is locked')) return undefined;
    if (!isDamage(error)) throw error;
    // The file is damaged. It could be read, so nobody holds the lock, and it has no content to lose.
    truncateSync(path);
    return attempt(path, patienceMs, sql);
  }
}
