// The journal's tables, and the version of its format, which is kept in SQLite's `user_version`.
import { DamageError } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { UsageError } from '../util/errors.ts';

/** No release wrote a lower version. */
const FIRST_VERSION = 2;

/**
 * Append only: users hold journals at every released version. Each entry raises the version by one from `FIRST_VERSION`.
 *
 * SQLite does not notice a changed byte within a value, so each value has a checksum in `sum`. An event that someone
 * edits through SQLite is not damaged, so the trigger clears its checksum.
 */
const MIGRATIONS = [
  `CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL, sum INTEGER);
   CREATE TABLE inbox (number INTEGER PRIMARY KEY, mail TEXT, sum INTEGER);
   CREATE TABLE checkpoint (only INTEGER PRIMARY KEY CHECK (only = 1), key TEXT NOT NULL, state TEXT NOT NULL, sum INTEGER);
   CREATE TABLE lease (fence INTEGER NOT NULL, header TEXT);
   INSERT INTO lease (fence) VALUES (0);
   CREATE TRIGGER edited AFTER UPDATE OF event ON events BEGIN UPDATE events SET sum = NULL WHERE seq = new.seq; END;`,
];

const CURRENT_VERSION = FIRST_VERSION + MIGRATIONS.length - 1;

export function migrate(database: Database, isNew: boolean): void {
  const readVersion = (): number => Number(database.query('PRAGMA user_version')[0]?.user_version);
  const found = readVersion();
  if (found === CURRENT_VERSION) return;
  if (!isNew && found < FIRST_VERSION) throw new DamageError(found > 0 ? 'its format is unknown' : 'it is empty');
  database.transaction(() => {
    // Another process may have migrated the journal while this one waited for the lock.
    const version = readVersion();
    if (version > CURRENT_VERSION) {
      const formats = `format ${version}; this one reads up to ${CURRENT_VERSION}`;
      throw new UsageError(`This run was written by a newer Longrein (${formats}). Upgrade Longrein to open it.`);
    }
    const applied = Math.max(0, version - FIRST_VERSION + 1);
    for (const migration of MIGRATIONS.slice(applied)) database.exec(migration);
    database.exec(`PRAGMA user_version = ${CURRENT_VERSION}`);
  });
}
