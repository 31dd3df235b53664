// The database file of a workspace's snapshots. All the workspace's runs share it, so damage must not stop them: what
// is still readable is moved to a new file.
import { renameSync } from 'node:fs';
import { isDamage, withStorageErrors } from '../core/damage.ts';
import type { Database } from '../core/journal.ts';
import { salvageSnapshots } from '../workspace/snapshots/salvage.ts';
import { inodeAt, openSharedDatabase, removeDatabase, wrapDatabase } from './caches.ts';
import { openDatabase } from './sqlite.ts';

const DAMAGE_HINT = 'Restore it from a backup. Otherwise the next run in its folder saves what can be read of it.';

/** The file is opened on first use. Set `mayRepair` only while holding the workspace's lock. */
export function openSnapshotDatabase(path: string, mayRepair: boolean): Database {
  let open: { database: Database; inode?: number } | undefined;
  function close(): void {
    open?.database.close();
    open = undefined;
  }
  function current(): Database {
    open ??= { database: openSharedDatabase(path), inode: inodeAt(path) };
    return open.database;
  }
  function withRepair<T>(use: (database: Database) => T): T {
    // The file has been replaced: a parent or child run has repaired it.
    if (open && open.inode !== inodeAt(path)) close();
    try {
      return use(current());
    } catch (error) {
      if (!mayRepair || !isDamage(error)) throw error;
      close();
      repair(path);
      return use(current());
    }
  }
  return wrapDatabase((use) => withStorageErrors(path, () => withRepair(use), DAMAGE_HINT), close);
}

/** The damaged file stays, as PATH.damaged, until `gc`. */
function repair(path: string): void {
  const temporary = `${path}.new`;
  removeDatabase(temporary);
  const [from, to] = [openDatabase(path, 5000), openDatabase(temporary, 0)];
  try {
    salvageSnapshots(from, to);
    renameSync(path, `${path}.damaged`);
    removeDatabase(path);
    renameSync(temporary, path);
  } finally {
    for (const database of [from, to]) database.close();
    removeDatabase(temporary);
  }
}
