// The `Journal` on Postgres. A run's outputs and snapshots are read from this machine's copy, once they are fetched.

import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { depthOf, rootOf } from '../../../../src/core/children.ts';
import type { RunEvent } from '../../../../src/core/events.ts';
import {
  drivenElsewhere,
  type Journal,
  type RunHeader,
  type RunReader,
  type RunWriter,
  type StoredInboxMessage,
} from '../../../../src/core/journal.ts';
import { StorageError } from '../../../../src/util/errors.ts';
import type { Cluster } from '../cluster.ts';
import { fetchSnapshots } from '../sync/snapshots.ts';
import { append, asHolder, type Lease } from './lease.ts';

const PAGE = 200;

export interface Writer extends RunWriter {
  lease: Lease;
}

export interface PostgresJournal extends Journal {
  /** For a worker, which has just raised the run's fencing number. */
  writerFor(header: RunHeader, lease: Lease): Writer;
  /** The files of runs whose sending broke off. */
  removeUnbegun(): Promise<void>;
}

export function postgresJournal(cluster: Cluster, mask?: (text: string) => string): PostgresJournal {
  const { postgres, placesOf } = cluster;
  const { query, transaction } = postgres;
  const headerIn = ({ id, header }: { id: string; header: string }): RunHeader => ({
    ...JSON.parse(placesOf(id).local(header)),
    isRemote: true,
  });

  let asking: { ids: string[]; rows: Promise<{ id: string; is_live: boolean; seq: number }[]> } | undefined;
  /** Those who ask within a moment share one query. */
  async function standingOf(id: string): Promise<{ is_live: boolean; seq: number } | undefined> {
    const ids = asking?.ids ?? [];
    asking ??= {
      ids,
      rows: sleep(2).then(() => {
        asking = undefined;
        return query('SELECT id, is_live, seq FROM runs WHERE id = ANY($1)', ids);
      }),
    };
    ids.push(id);
    return (await asking.rows).find((row) => row.id === id);
  }

  function readerOf(header: RunHeader): RunReader & Pick<RunWriter, 'cache'> {
    const { id } = header;
    const places = placesOf(id);
    const { closeAll, ...local } = cluster.host.localParts(cluster.home, header, mask);
    /** The last event, as of the query just made. It saves the next one if that would find nothing. */
    let end: number | undefined;
    return {
      ...local,
      async fetch() {
        const replica = cluster.replicaOf(id);
        await replica.pull([relative(local.folders.tree, join(local.folders.run, 'outputs'))]);
        await fetchSnapshots(cluster, id, local.snapshotStore(), { isForReading: true });
      },
      async events(after) {
        const isAtEnd = after === end;
        end = undefined;
        if (isAtEnd) return [];
        const rows = await query<{ event: string }>(
          'SELECT event FROM events WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3',
          id,
          after,
          PAGE,
        );
        if (rows.length && rows.length < PAGE) end = after + rows.length;
        return rows.map((row, index) => {
          const event: RunEvent = JSON.parse(places.local(row.event));
          if (event.seq === after + index + 1) return event;
          throw new StorageError(
            `Run ${id} is damaged: event ${after + index + 1} is missing. Other runs are not affected.`,
          );
        });
      },
      async checkpoint(key) {
        const [row] = await query<{ state: string }>(
          'SELECT state FROM checkpoints WHERE run = $1 AND key = $2',
          id,
          key,
        );
        return row && places.local(row.state);
      },
      async inbox(after) {
        const rows = await query<{ number: number; mail: string }>(
          'SELECT number, mail FROM inbox WHERE run = $1 AND number > $2 ORDER BY number',
          id,
          after,
        );
        return rows.map(({ number, mail }): StoredInboxMessage => ({ number, ...JSON.parse(mail) }));
      },
      async post(mail) {
        await query(
          `WITH next AS (UPDATE runs SET letters = letters + 1 WHERE id = $1 RETURNING letters)
           INSERT INTO inbox SELECT $1, letters, $2, $3, $4 FROM next ON CONFLICT (id) DO NOTHING`,
          id,
          randomUUID(),
          mail.kind,
          JSON.stringify(mail),
        );
      },
      async isLive() {
        const row = await standingOf(id);
        end = row?.seq;
        return row?.is_live ?? false;
      },
      close: async () => closeAll(),
    };
  }

  function writerFor(header: RunHeader, lease: Lease): Writer {
    const [reader, places] = [readerOf(header), placesOf(header.id)];
    const scratch = join(reader.folders.run, 'scratch');
    return {
      ...reader,
      lease,
      scratch,
      append: (events) => append(postgres, { lease, events, places }),
      async saveCheckpoint(key, state) {
        const statement =
          'INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT (run) DO UPDATE SET key = $2, state = $3';
        await asHolder(postgres, lease, (sql) => sql(statement, lease.id, key, places.stored(state)));
      },
      async close() {
        await reader.close();
        rmSync(scratch, { recursive: true, force: true });
      },
    };
  }

  /** Of a run that no worker has, or is about to have. A cancel that was meant for the last holder is void. */
  async function lease(header: RunHeader, isNew: boolean): Promise<Writer> {
    const { id, createdAt } = header;
    const fence = await transaction(async (sql) => {
      if (isNew && !depthOf(id)) await sql('INSERT INTO trees VALUES ($1) ON CONFLICT DO NOTHING', id);
      const stored = placesOf(id).stored(JSON.stringify(header));
      if (isNew)
        await sql('INSERT INTO runs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING', id, rootOf(id), stored, createdAt);
      const [row] = await sql<{ fence: number }>(
        'UPDATE runs SET fence = fence + 1 WHERE id = $1 AND NOT is_live RETURNING fence',
        id,
      );
      if (!row) throw drivenElsewhere(id);
      await sql(
        `WITH void AS (DELETE FROM inbox WHERE run = $1 AND kind = 'cancel')
         UPDATE runs SET letters = (SELECT coalesce(max(number), 0) FROM inbox WHERE run = $1 AND kind != 'cancel') WHERE id = $1`,
        id,
      );
      return row.fence;
    });
    return writerFor(header, { id, fence });
  }

  /** Unless any of its runs is live. */
  async function removeTree(tree: string): Promise<boolean> {
    const outside = await transaction(async (sql) => {
      const runs = await sql<{ is_live: boolean }>('SELECT is_live FROM runs WHERE tree = $1 FOR UPDATE', tree);
      if (runs.some(({ is_live }) => is_live)) return undefined;
      const rows = await sql<{ digest: string }>(
        'SELECT digest FROM contents WHERE tree = $1 AND deflated IS NULL',
        tree,
      );
      await sql('DELETE FROM trees WHERE id = $1', tree);
      return rows.map(({ digest }) => digest);
    });
    if (outside) await cluster.contents.remove(tree, outside);
    return outside !== undefined;
  }

  return {
    writerFor,
    create: (header) => lease(header, true),
    lease: (header) => lease(header, false),
    open: async (header) => readerOf(header),
    list: async () =>
      (
        await query<{ id: string; header: string }>(
          'SELECT id, header FROM runs WHERE id = tree AND seq > 0 ORDER BY created_at DESC',
        )
      ).map(headerIn),
    find: async (id) =>
      /^[\w-]+$/.test(id)
        ? (
            await query<{ id: string; header: string }>('SELECT id, header FROM runs WHERE id = $1 AND seq > 0', id)
          ).map(headerIn)[0]
        : undefined,

    async sizes() {
      const rows = await query<{ tree: string; bytes: string }>(
        `SELECT tree, sum(bytes) AS bytes FROM (
           SELECT tree, octet_length(event) AS bytes FROM events JOIN runs ON runs.id = run
           UNION ALL SELECT tree, octet_length(deflated) FROM contents) AS parts GROUP BY tree`,
      );
      return new Map(rows.map(({ tree, bytes }) => [tree, Number(bytes)]));
    },

    async remove(headers) {
      const gone: RunHeader[] = [];
      for (const header of headers) if (await removeTree(header.id)) gone.push(header);
      return gone;
    },

    async removeUnbegun() {
      const rows = await query<{ id: string }>(
        "SELECT id FROM trees WHERE created_at < now() - interval '1 day' AND NOT EXISTS (SELECT FROM runs WHERE runs.id = trees.id AND seq > 0)",
      );
      for (const { id } of rows) await removeTree(id);
    },
  };
}
