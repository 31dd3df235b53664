// The journal's format. Its version is the number of migrations applied, kept in SQLite's `user_version`.
import { Damage } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { UsageError } from '../util/errors.ts';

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
  // SQLite does not notice a changed byte within a value, so each has a checksum. An edit made through SQLite is no damage.
  (database) =>
    database.exec(`
      ALTER TABLE events ADD sum INTEGER;
      ALTER TABLE inbox ADD sum INTEGER;
      ALTER TABLE checkpoint ADD sum INTEGER;
      ALTER TABLE lease ADD header TEXT;
      CREATE TRIGGER edited AFTER UPDATE OF event ON events BEGIN UPDATE events SET sum = NULL WHERE seq = new.seq; END;
    `),
];

export function migrate(database: Database, isNew: boolean): void {
  const version = (): number => Number(database.query('PRAGMA user_version')[0]?.user_version);
  if (version() === MIGRATIONS.length) return;
  if (!isNew && version() <= 0) throw new Damage('it is empty');
  database.transaction(() => {
    if (version() > MIGRATIONS.length) {
      const formats = `format ${version()}; this one reads up to ${MIGRATIONS.length}`;
      throw new UsageError(`This run was written by a newer Longrein (${formats}). Upgrade Longrein to open it.`);
    }
    for (const migration of MIGRATIONS.slice(version())) migration(database);
    database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
  });
}
