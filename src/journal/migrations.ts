// The journal's format. Its version is the number of migrations applied, kept in SQLite's `user_version`.
import { UsageError } from '../core/errors.ts';
import type { Database } from '../core/journal.ts';

/** Append only: users hold journals at every released version. */
const MIGRATIONS: ((database: Database) => void)[] = [
  (database) =>
    database.exec(`
      CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL);
      CREATE TABLE inbox (number INTEGER PRIMARY KEY, mail TEXT);
      CREATE TABLE checkpoint (only INTEGER PRIMARY KEY CHECK (only = 1), key TEXT NOT NULL, state TEXT NOT NULL);
      CREATE TABLE lease (fence INTEGER NOT NULL);
      INSERT INTO lease VALUES (0);
    `),
];

export function migrate(database: Database): void {
  const version = (): number => Number(database.query('PRAGMA user_version')[0]?.user_version);
  if (version() === MIGRATIONS.length) return;
  database.transaction(() => {
    if (version() > MIGRATIONS.length) {
      const formats = `format ${version()}; this one reads up to ${MIGRATIONS.length}`;
      throw new UsageError(`This run was written by a newer Longrein (${formats}). Upgrade Longrein to open it.`);
    }
    for (const migration of MIGRATIONS.slice(version())) migration(database);
    database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
  });
}
