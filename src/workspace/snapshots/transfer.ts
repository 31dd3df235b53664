// Moving a run's snapshots from one store to another, as plain records and deflated contents.
import type { Database } from '../../core/journal.ts';
import type { Snapshot } from '../../core/snapshots.ts';
import { type ChangeRow, openSnapshotStore, snapshotChecksum } from './store.ts';

export interface SnapshotRecord extends Snapshot {
  /** The run's `RunStart` as JSON. Only the first snapshot has it. */
  ignores?: string;
  bytes: number;
  changes: Omit<ChangeRow, 'number'>[];
}

export interface SnapshotTransfer {
  /** Drops the first damaged snapshot and all after it, so that they can be added again. Returns how many are left. */
  dropDamaged(): number;
  /** Throws if one of them is damaged. */
  recordsFrom(first: number): SnapshotRecord[];
  add(records: SnapshotRecord[]): void;
  has(digest: string): boolean;
  deflated(digest: string): Buffer;
  addContents(deflated: ReadonlyMap<string, Buffer>): void;
}

export function openSnapshotTransfer(database: Database, run: string): SnapshotTransfer {
  const { query, transaction } = database;
  const store = openSnapshotStore(database, run);
  return {
    dropDamaged() {
      const intact = store.countIntact();
      store.dropFrom(intact);
      return intact;
    },

    recordsFrom: (first) =>
      query<Snapshot & { ignores: string; bytes: number }>(
        'SELECT number, step, "by", iif(number, NULL, ignores) AS ignores, bytes FROM snapshots JOIN runs USING (run) WHERE run = ? AND number >= ?',
        run,
        first,
      ).map((row) => ({
        ...row,
        ignores: row.ignores ?? undefined,
        changes: store.changes(row.number, row.number).map(({ path, was, thing }) => ({ path, was, thing })),
      })),

    // The checksums are computed again, since paths in the records may have been rewritten for this machine.
    add: (records) =>
      transaction(() => {
        for (const record of records) {
          const { number, step, by, ignores = '', bytes, changes } = record;
          query(
            'INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes',
            run,
            ignores,
            bytes,
          );
          query('REPLACE INTO snapshots VALUES (?, ?, ?, ?)', run, number, step, by);
          query('REPLACE INTO seals VALUES (?, ?, ?)', run, number, snapshotChecksum(record, ignores, changes));
          for (const { path, was, thing } of changes)
            query('REPLACE INTO changes VALUES (?, ?, ?, ?, ?)', run, number, path, was, thing);
        }
      }),

    has: (digest) => query('SELECT 1 FROM contents WHERE digest = ?', digest).length > 0,
    deflated: (digest) =>
      Buffer.from(
        query<{ deflated: Uint8Array }>('SELECT deflated FROM contents WHERE digest = ?', digest)[0]?.deflated ?? [],
      ),
    addContents: (deflated) =>
      transaction(() => {
        for (const [digest, bytes] of deflated) query('INSERT OR IGNORE INTO contents VALUES (?, ?)', digest, bytes);
      }),
  };
}
