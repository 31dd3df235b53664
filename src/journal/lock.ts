// A lock that the kernel holds for a process: it is free the instant its holder dies, and never while its holder sleeps.
// Node has no file locks of its own, so this is an open transaction on an empty SQLite database.
import { existsSync, truncateSync } from 'node:fs';
import { isDamage } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { messageOf } from '../util/errors.ts';
import { openDatabase } from './sqlite.ts';

/** Outlasts another process's `isLocked`. */
const PATIENCE_MS = 250;

/** Returns what releases the lock, or nothing if it is held. */
export function lock(path: string, patienceMs = PATIENCE_MS): (() => void) | undefined {
  const database = attempt(path, patienceMs, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  return database && (() => database.close());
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
    // It could be read, so nobody holds it, and there is nothing in it to lose.
    truncateSync(path);
    return attempt(path, patienceMs, sql);
  }
}
