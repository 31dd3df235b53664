// A run's snapshots, on which `diff` and the check's judging rest, between its worker's store and the cluster.

import { rootOf } from '../../../../src/core/children.ts';
import type { Database } from '../../../../src/core/journal.ts';
import { MANIFEST_PATH } from '../../../../src/workspace/snapshots/manifest.ts';
import { type SnapshotRecord, transferOf } from '../../../../src/workspace/snapshots/transfer.ts';
import type { Cluster } from '../cluster.ts';
import type { Sql } from '../postgres/connection.ts';
import { BATCH, digestIn, uploadTo } from './contents.ts';

/** Returns how many the run has. Someone who only reads needs no file that never changed. */
export async function fetchSnapshots(
  cluster: Cluster,
  run: string,
  database: Database,
  { isForReading = false } = {},
): Promise<number> {
  const store = transferOf(database, run);
  const here = store.keepSound();
  const rows = await cluster.postgres.query<{ record: string }>(
    'SELECT record FROM snapshots WHERE run = $1 AND number >= $2 ORDER BY number',
    run,
    here,
  );
  const all = rows.map(({ record }): SnapshotRecord => JSON.parse(cluster.placesOf(run).local(record)));
  const things = all.flatMap(({ number, changes }) =>
    changes.flatMap(({ path, was, thing }) => (isForReading && !number && path !== MANIFEST_PATH ? [] : [was, thing])),
  );
  const missing = [...new Set(things.flatMap(digestIn))].filter((digest) => !store.has(digest));
  while (missing.length)
    store.addContents(await cluster.contents.get(rootOf(run), missing.splice(0, BATCH.files / 10)));
  store.add(all);
  return here + all.length;
}

/** Stores the contents of those from number `first` on. The rest of them is for `write`, in the transaction of the run's events. */
export async function shipSnapshots(
  cluster: Cluster,
  run: string,
  database: Database,
  first: number,
  check: () => Promise<unknown>,
): Promise<{ count: number; write(sql: Sql): Promise<void> }> {
  const store = transferOf(database, run);
  const all = store.recordsFrom(first);
  const upload = uploadTo(cluster.contents, rootOf(run), check);
  for (const digest of all.flatMap(({ changes }) => changes.flatMap(({ thing }) => digestIn(thing))))
    await upload.add(digest, () => store.deflated(digest));
  await upload.flush();
  const { stored } = cluster.placesOf(run);
  return {
    count: all.length,
    async write(sql) {
      for (const each of all)
        await sql('INSERT INTO snapshots VALUES ($1, $2, $3)', run, each.number, stored(JSON.stringify(each)));
    },
  };
}
