// The database file of a workspace's snapshots. All the workspace's runs share it, so damage must not stop them: what
// is still readable is moved to a new file.
import { renameSync } from 'node:fs';
import { isDamage, storing } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { salvage } from '../workspace/snapshots/salvage.ts';
import { fileAt, openShared, removeDatabase, withEachUse } from './caches.ts';
import { openDatabase } from './sqlite.ts';

const WAY_OUT = 'Restore it from a backup. Otherwise the next run in its folder saves what can be read of it.';

/** The file is opened on first use. Set `mayRepair` only while holding the workspace's lock. */
export function openSnapshotFile(path: string, mayMend: boolean): Database {
  let open: { database: Database; file?: number } | undefined;
  function close(): void {
    open?.database.close();
    open = undefined;
  }
  function current(): Database {
    open ??= { database: openShared(path), file: fileAt(path) };
    return open.database;
  }
  function mending<T>(use: (database: Database) => T): T {
    // The file has been replaced: a parent or child run has repaired it.
    if (open && open.file !== fileAt(path)) close();
    try {
      return use(current());
    } catch (error) {
      if (!mayMend || !isDamage(error)) throw error;
      close();
      mend(path);
      return use(current());
    }
  }
  return withEachUse((use) => storing(path, () => mending(use), WAY_OUT), close);
}

/** The damaged file stays, as PATH.damaged, until `gc`. */
function mend(path: string): void {
  const draft = `${path}.new`;
  removeDatabase(draft);
  const [from, to] = [openDatabase(path, 5000), openDatabase(draft, 0)];
  try {
    salvage(from, to);
    renameSync(path, `${path}.damaged`);
    removeDatabase(path);
    renameSync(draft, path);
  } finally {
    for (const database of [from, to]) database.close();
    removeDatabase(draft);
  }
}
