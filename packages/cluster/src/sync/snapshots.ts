// Moving a run's snapshots between a machine's own store and the cluster. `diff` and the check both need them.

import { rootOf } from '../../../../src/core/children.ts';
import type { Database } from '../../../../src/core/journal.ts';
import { MANIFEST_PATH } from '../../../../src/workspace/snapshots/manifest.ts';
import { openSnapshotTransfer, type SnapshotRecord } from '../../../../src/workspace/snapshots/transfer.ts';
import type { Cluster } from '../cluster.ts';
import type { Sql } from '../postgres/connection.ts';
import { BATCH_LIMITS, createUploader, entryDigests } from './contents.ts';

/**
 * Returns how many snapshots the run has. With `isForReading`, the contents of files that never changed are not
 * downloaded.
 */
export async function fetchSnapshots(
  cluster: Cluster,
  run: string,
  database: Database,
  { isForReading = false } = {},
): Promise<number> {
  const store = openSnapshotTransfer(database, run);
  const localCount = store.dropDamaged();
  const rows = await cluster.postgres.query<{ record: string }>(
    'SELECT record FROM snapshots WHERE run = $1 AND number >= $2 ORDER BY number',
    run,
    localCount,
  );
  const records = rows.map(({ record }): SnapshotRecord => JSON.parse(cluster.pathsOf(run).toLocal(record)));
  const entries = records.flatMap(({ number, changes }) =>
    changes.flatMap(({ path, was, thing }) => (isForReading && !number && path !== MANIFEST_PATH ? [] : [was, thing])),
  );
  const missing = [...new Set(entries.flatMap(entryDigests))].filter((digest) => !store.has(digest));
  while (missing.length)
    store.addContents(await cluster.contents.get(rootOf(run), missing.splice(0, BATCH_LIMITS.files / 10)));
  store.add(records);
  return localCount + records.length;
}

/**
 * Uploads the contents of the snapshots from number `first` on. `write` stores their records, in the transaction of the
 * run's events.
 */
export async function uploadSnapshots(
  cluster: Cluster,
  run: string,
  database: Database,
  first: number,
  check: () => Promise<unknown>,
): Promise<{ count: number; write(sql: Sql): Promise<void> }> {
  const store = openSnapshotTransfer(database, run);
  const records = store.recordsFrom(first);
  const upload = createUploader(cluster.contents, rootOf(run), check);
  for (const digest of records.flatMap(({ changes }) => changes.flatMap(({ thing }) => entryDigests(thing))))
    await upload.add(digest, () => store.deflated(digest));
  await upload.flush();
  const { toStored } = cluster.pathsOf(run);
  return {
    count: records.length,
    async write(sql) {
      for (const each of records)
        await sql('INSERT INTO snapshots VALUES ($1, $2, $3)', run, each.number, toStored(JSON.stringify(each)));
    },
  };
}
