// SQLite, with one API on every supported Node.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Database, SqlValue } from '../core/journal.ts';

interface SqliteConnection {
  exec(sql: string): void;
  prepare(sql: string): { all<Row>(...values: SqlValue[]): Row[] };
  close(): void;
}

/** Before Node 24 the built-in module is missing, behind a flag, or prints a warning. */
const SQLITE_MODULE = Number.parseInt(process.versions.node, 10) >= 24 ? 'node:sqlite' : '@photostructure/sqlite';

export function openDatabase(path: string, busyTimeoutMs: number): Database {
  const { DatabaseSync }: { DatabaseSync: new (path: string) => SqliteConnection } = createRequire(import.meta.url)(
    SQLITE_MODULE,
  );
  const connection = new DatabaseSync(path);
  const statements = new Map<string, ReturnType<SqliteConnection['prepare']>>();
  connection.exec(`PRAGMA busy_timeout = ${busyTimeoutMs}`);

  return {
    exec: (sql) => connection.exec(sql),

    query(sql, ...values) {
      const statement = statements.get(sql) ?? connection.prepare(sql);
      statements.set(sql, statement);
      return statement.all(...values);
    },

    transaction(work) {
      connection.exec('BEGIN IMMEDIATE');
      try {
        work();
        connection.exec('COMMIT');
      } catch (error) {
        try {
          connection.exec('ROLLBACK');
        } catch {} // SQLite rolls back by itself after some errors, such as a full disk.
        throw error;
      }
    },

    close() {
      // Before Node 24 a statement cannot be finalised, and keeps the files open until it is garbage collected.
      statements.clear();
      connection.close();
    },
  };
}

/**
 * Opens a database read-only, without locks, and with the write-ahead log's index in memory, so that it works on a full
 * disk.
 */
export function openWithoutLocks(path: string): Database {
  const database = openDatabase(`${pathToFileURL(path).href}?mode=ro&vfs=unix-none`, 0);
  database.exec('PRAGMA locking_mode = EXCLUSIVE');
  return database;
}
