// SQLite, with one API on every supported Node.
import { createRequire } from 'node:module';

type Value = string | number | null;

export interface Statement {
  run(...values: Value[]): { changes: number | bigint };
  get(...values: Value[]): Record<string, Value> | undefined;
  all(...values: Value[]): Record<string, Value>[];
}

export interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

/** Before Node 24 the built-in module is missing, behind a flag, or prints a warning. */
const MODULE = Number.parseInt(process.versions.node, 10) >= 24 ? 'node:sqlite' : '@photostructure/sqlite';

export function openDatabase(path: string, busyTimeoutMs: number): Database {
  const { DatabaseSync }: { DatabaseSync: new (path: string) => Database } = createRequire(import.meta.url)(MODULE);
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA busy_timeout = ${busyTimeoutMs}`);
  return database;
}

export function transaction<T>(database: Database, work: () => T): T {
  database.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    database.exec('COMMIT');
    return result;
  } catch (error) {
    try {
      database.exec('ROLLBACK');
    } catch {} // SQLite rolls back by itself after some errors, such as a full disk.
    throw error;
  }
}
