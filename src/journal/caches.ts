// The databases beside the journal.
import { mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Database } from '../core/journal.ts';
import { openDatabase } from './sqlite.ts';

/** It only saves time, so one that is damaged is started anew. */
export function openCache(path: string): Database {
  try {
    return openShared(path);
  } catch {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
    return openShared(path);
  }
}

export function openShared(path: string): Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const database = openDatabase(path, 5000);
  try {
    database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; SELECT count(*) FROM sqlite_schema');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
