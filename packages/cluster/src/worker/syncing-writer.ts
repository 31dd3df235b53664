// A run's writer on a worker: its events are committed together with the files, outputs and snapshots that they refer
// to.

import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { RunEvent } from '../../../../src/core/events.ts';
import type { RunWriter } from '../../../../src/core/journal.ts';
import { BusyError } from '../../../../src/util/errors.ts';
import type { Cluster } from '../cluster.ts';
import type { Sql } from '../postgres/connection.ts';
import type { PostgresWriter } from '../postgres/journal.ts';
import { append, lockLeases, withLease } from '../postgres/lease.ts';
import { isOutput } from '../sync/replica.ts';
import { fetchSnapshots, uploadSnapshots } from '../sync/snapshots.ts';
import type { ReplicaHandle } from './replica-pool.ts';

const MAX_LEFT_OUT_PATHS = 50;
/**
 * An output is checked in this many pushes after its path was last asked for, since the caller may write the file
 * later.
 */
const PUSHES_PER_OUTPUT = 3;
/** Files may have changed before these events, so they are stored with a push. */
const EVENTS_AFTER_EFFECTS = ['tool.finished', 'command.finished', 'run.ended'];

export interface SyncingWriter extends RunWriter {
  /** Call it before another run reads this one's files. `alongside` runs in the same transaction. */
  push(alongside: (sql: Sql) => Promise<unknown>): Promise<void>;
  /** Call it after another run has changed this one's files. */
  pull(): Promise<void>;
  /** The ignored and very large files in the replica, which are not synced. */
  leftOut(): string[];
  /** The conflict files that have been written since the last call. */
  takeConflicts(): string[];
  /** Make every later append, push and pull throw. */
  seal(): void;
}

export interface SyncingWriterOptions {
  writer: PostgresWriter;
  roots: string[];
  /** The runs whose budget totals this run counts towards. */
  scopes: string[];
  replicaHandle: ReplicaHandle;
  /** The number of the last message in the run's inbox, as of the last poll. */
  lastInboxNumber(): number;
}

export async function openSyncingWriter(
  cluster: Cluster,
  { writer, roots, scopes, replicaHandle, lastInboxNumber }: SyncingWriterOptions,
): Promise<SyncingWriter> {
  const { lease, outputs, folders, scratch } = writer;
  const { postgres } = cluster;
  const replica = cluster.replicaOf(lease.id);
  const treePaths = cluster.pathsOf(lease.id);
  const conflicts: string[] = [];
  let uploadedSnapshots = 0;
  /**
   * For each output that may have changed, the number of pushes that must still check it. Infinity while it is open.
   */
  const touched = new Map<string, number>();
  let leftOut: string[] = [];
  let isSealed = false;
  const touch = (ref: string, pushes: number): void => {
    const path = relative(folders.tree, outputs.path(ref));
    touched.set(path, pushes === Infinity || pushes === 1 ? pushes : Math.max(pushes, touched.get(path) ?? 0));
  };
  async function check(sql: Sql): Promise<void> {
    if (isSealed) throw new BusyError('This worker has given the run up.');
    await lockLeases(sql, replicaHandle.leases());
  }

  async function push(commit: (write: (sql: Sql) => Promise<void>) => Promise<void>): Promise<void> {
    const files = [...touched.keys()];
    for (const [path, pushes] of touched)
      if (pushes > 1) touched.set(path, pushes - 1);
      else touched.delete(path);
    const newConflicts = await replica.push({
      roots: roots.filter((root) => !isOutput(root)),
      files,
      check,
      commit: (write, found) =>
        commit(async (sql) => {
          await write(sql);
          const latest = found.slice(0, MAX_LEFT_OUT_PATHS);
          if (latest.join() !== leftOut.join())
            await sql('UPDATE runs SET left_out = $2 WHERE id = $1', lease.id, JSON.stringify(latest));
          leftOut = latest;
        }),
    });
    conflicts.push(...newConflicts);
  }

  /** After a failure the replica may hold changes that were never committed, so it is invalidated. */
  async function invalidateOnError(work: () => Promise<void>): Promise<void> {
    try {
      if (isSealed) throw new BusyError('This worker has given the run up.');
      await work();
    } catch (error) {
      replicaHandle.invalidate();
      throw error;
    }
  }

  async function store(events: readonly RunEvent[], durable: boolean): Promise<void> {
    const snapshots = await uploadSnapshots(cluster, lease.id, writer.snapshotStore(), uploadedSnapshots, () =>
      check(postgres.query),
    );
    const commit = (write?: (sql: Sql) => Promise<void>): Promise<void> =>
      append(postgres, {
        lease,
        events,
        treePaths,
        scopes,
        alongside: (sql) => snapshots.write(sql).then(() => write?.(sql)),
      });
    if (durable || events.some(({ type }) => EVENTS_AFTER_EFFECTS.includes(type))) await push(commit);
    else await commit();
    uploadedSnapshots += snapshots.count;
  }

  await invalidateOnError(async () => {
    conflicts.push(...(await replica.pull(roots)));
    uploadedSnapshots = await fetchSnapshots(cluster, lease.id, writer.snapshotStore());
    for (const folder of [scratch, join(folders.run, 'outputs')]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  });
  return {
    ...writer,
    outputs: {
      ...outputs,
      path(ref) {
        touch(ref, PUSHES_PER_OUTPUT);
        return outputs.path(ref);
      },
      save: (ref, content) => outputs.save(ref, content).then(() => touch(ref, 1)),
      create(ref) {
        const output = outputs.create(ref);
        touch(ref, Infinity);
        function close(): void {
          output.close();
          touch(ref, 1);
        }
        return { ...output, close };
      },
    },
    append: (events, durable) => invalidateOnError(() => store(events, durable)),
    // A run polls its inbox five times a second and seldom finds a message, so the query is skipped until one is known.
    inbox: async (after) => (after >= lastInboxNumber() ? [] : writer.inbox(after)),
    push: (alongside) =>
      invalidateOnError(() =>
        push((write) =>
          withLease(postgres, lease, async (sql) => {
            await write(sql);
            await alongside(sql);
          }),
        ),
      ),
    pull: () =>
      invalidateOnError(async () => {
        conflicts.push(...(await replica.pull(roots)));
      }),
    leftOut: () => leftOut,
    takeConflicts: () => conflicts.splice(0),
    seal() {
      isSealed = true;
    },
  };
}
