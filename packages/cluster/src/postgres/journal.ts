// The `Journal` on Postgres. A run's outputs and snapshots are read from this machine's replica, once they are fetched.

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
import { append, type Lease, withLease } from './lease.ts';

const EVENTS_PER_PAGE = 200;

type HeaderRow = { id: string; header: string };
type LivenessRow = { id: string; is_live: boolean; seq: number };

export interface PostgresWriter extends RunWriter {
  lease: Lease;
}

export interface PostgresJournal extends Journal {
  /** For a worker, which has just raised the run's fencing token. */
  createWriter(header: RunHeader, lease: Lease): PostgresWriter;
  /** Delete the files of uploads that broke off more than a day ago, before their run had an event. */
  removeAbandonedUploads(): Promise<void>;
}

export function createPostgresJournal(cluster: Cluster, mask?: (text: string) => string): PostgresJournal {
  const { postgres, pathsOf } = cluster;
  const { query, transaction } = postgres;
  const parseHeader = ({ id, header }: HeaderRow): RunHeader => ({
    ...JSON.parse(pathsOf(id).toLocal(header)),
    isRemote: true,
  });

  let pendingBatch: { ids: string[]; rows: Promise<LivenessRow[]> } | undefined;
  /** Calls within 2 ms of each other share one query. */
  async function loadLiveness(id: string): Promise<LivenessRow | undefined> {
    if (!pendingBatch) {
      const ids: string[] = [];
      const rows = sleep(2).then(() => {
        pendingBatch = undefined;
        return query<LivenessRow>('SELECT id, is_live, seq FROM runs WHERE id = ANY($1)', ids);
      });
      pendingBatch = { ids, rows };
    }
    pendingBatch.ids.push(id);
    return (await pendingBatch.rows).find((row) => row.id === id);
  }

  function createReader(header: RunHeader): RunReader & Pick<RunWriter, 'cache'> {
    const { id } = header;
    const treePaths = pathsOf(id);
    const { closeAll, ...local } = cluster.host.openLocalRunFiles(cluster.home, header, mask);
    /**
     * The number of the run's last event, as of the previous query. With it, `events` skips a query that would find
     * nothing.
     */
    let lastSeq: number | undefined;
    return {
      ...local,
      async fetch() {
        const replica = cluster.replicaOf(id);
        await replica.pull([relative(local.folders.tree, join(local.folders.run, 'outputs'))]);
        await fetchSnapshots(cluster, id, local.snapshotStore(), { isForReading: true });
      },
      async events(after) {
        const isAtEnd = after === lastSeq;
        lastSeq = undefined;
        if (isAtEnd) return [];
        const rows = await query<{ event: string }>(
          'SELECT event FROM events WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3',
          id,
          after,
          EVENTS_PER_PAGE,
        );
        if (rows.length && rows.length < EVENTS_PER_PAGE) lastSeq = after + rows.length;
        return rows.map((row, index) => {
          const event: RunEvent = JSON.parse(treePaths.toLocal(row.event));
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
        return row && treePaths.toLocal(row.state);
      },
      async inbox(after) {
        const rows = await query<{ number: number; mail: string }>(
          'SELECT number, mail FROM inbox WHERE run = $1 AND number > $2 ORDER BY number',
          id,
          after,
        );
        return rows.map(({ number, mail: message }): StoredInboxMessage => ({ number, ...JSON.parse(message) }));
      },
      async post(message) {
        await query(
          `WITH next AS (UPDATE runs SET letters = letters + 1 WHERE id = $1 RETURNING letters)
           INSERT INTO inbox SELECT $1, letters, $2, $3, $4 FROM next ON CONFLICT (id) DO NOTHING`,
          id,
          randomUUID(),
          message.kind,
          JSON.stringify(message),
        );
      },
      async isLive() {
        const row = await loadLiveness(id);
        lastSeq = row?.seq;
        return row?.is_live ?? false;
      },
      close: async () => closeAll(),
    };
  }

  function createWriter(header: RunHeader, lease: Lease): PostgresWriter {
    const reader = createReader(header);
    const treePaths = pathsOf(header.id);
    const scratch = join(reader.folders.run, 'scratch');
    return {
      ...reader,
      lease,
      scratch,
      append: (events) => append(postgres, { lease, events, treePaths }),
      async saveCheckpoint(key, state) {
        const statement =
          'INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT (run) DO UPDATE SET key = $2, state = $3';
        await withLease(postgres, lease, (sql) => sql(statement, lease.id, key, treePaths.toStored(state)));
      },
      async close() {
        await reader.close();
        rmSync(scratch, { recursive: true, force: true });
      },
    };
  }

  /**
   * Lease a run that is neither on a worker nor queued for one. A cancel that was meant for the last holder is dropped.
   */
  async function lease(header: RunHeader, isNew: boolean): Promise<PostgresWriter> {
    const { id, createdAt } = header;
    const fence = await transaction(async (sql) => {
      if (isNew && !depthOf(id)) await sql('INSERT INTO trees VALUES ($1) ON CONFLICT DO NOTHING', id);
      const stored = pathsOf(id).toStored(JSON.stringify(header));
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
    return createWriter(header, { id, fence });
  }

  /** Returns false, and deletes nothing, if any run of the tree is live. */
  async function removeTree(tree: string): Promise<boolean> {
    const objectDigests = await transaction(async (sql) => {
      const runs = await sql<{ is_live: boolean }>('SELECT is_live FROM runs WHERE tree = $1 FOR UPDATE', tree);
      if (runs.some(({ is_live }) => is_live)) return undefined;
      const rows = await sql<{ digest: string }>(
        'SELECT digest FROM contents WHERE tree = $1 AND deflated IS NULL',
        tree,
      );
      await sql('DELETE FROM trees WHERE id = $1', tree);
      return rows.map(({ digest }) => digest);
    });
    if (objectDigests) await cluster.contents.remove(tree, objectDigests);
    return objectDigests !== undefined;
  }

  return {
    createWriter,
    create: (header) => lease(header, true),
    lease: (header) => lease(header, false),
    open: async (header) => createReader(header),

    async list() {
      const rows = await query<HeaderRow>(
        'SELECT id, header FROM runs WHERE id = tree AND seq > 0 ORDER BY created_at DESC',
      );
      return rows.map(parseHeader);
    },

    async find(id) {
      if (!/^[\w-]+$/.test(id)) return undefined;
      const [row] = await query<HeaderRow>('SELECT id, header FROM runs WHERE id = $1 AND seq > 0', id);
      return row ? parseHeader(row) : undefined;
    },

    async sizes() {
      const rows = await query<{ tree: string; bytes: string }>(
        `SELECT tree, sum(bytes) AS bytes FROM (
           SELECT tree, octet_length(event) AS bytes FROM events JOIN runs ON runs.id = run
           UNION ALL SELECT tree, octet_length(deflated) FROM contents) AS parts GROUP BY tree`,
      );
      return new Map(rows.map(({ tree, bytes }) => [tree, Number(bytes)]));
    },

    async remove(headers) {
      const removed: RunHeader[] = [];
      for (const header of headers) if (await removeTree(header.id)) removed.push(header);
      return removed;
    },

    async removeAbandonedUploads() {
      const rows = await query<{ id: string }>(
        "SELECT id FROM trees WHERE created_at < now() - interval '1 day' AND NOT EXISTS (SELECT FROM runs WHERE runs.id = trees.id AND seq > 0)",
      );
      for (const { id } of rows) await removeTree(id);
    },
  };
}
