// Databases that only save time, such as search indexes. One that is damaged is started anew.
import { mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Database } from '../core/journal.ts';
import { openDatabase } from './sqlite.ts';

export function openCache(path: string): Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    return checked(path);
  } catch {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
    return checked(path);
  }
}

function checked(path: string): Database {
  const database = openDatabase(path, 5000);
  try {
    database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; SELECT count(*) FROM sqlite_schema');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
