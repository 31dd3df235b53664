// A run's writer on a worker: its events are committed together with the files, outputs and snapshots that they speak of.

import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { RunEvent } from '../../../../src/core/events.ts';
import type { RunWriter } from '../../../../src/core/journal.ts';
import { BusyError } from '../../../../src/util/errors.ts';
import type { Cluster } from '../cluster.ts';
import type { Sql } from '../postgres/connection.ts';
import type { Writer } from '../postgres/journal.ts';
import { append, asHolder, holdAll } from '../postgres/lease.ts';
import { isOutput } from '../sync/replica.ts';
import { fetchSnapshots, shipSnapshots } from '../sync/snapshots.ts';
import type { Tenancy } from './trees.ts';

const MOST_LEFT_OUT = 50;
/** An output is looked at in this many pushes after its path was last asked for, since whoever asked may write it later. */
const LOOKS = 3;
const AFTER_EFFECTS = ['tool.finished', 'command.finished', 'run.ended'];

export interface Travelling extends RunWriter {
  /** For when another run is about to look at this one's files, or has changed them. */
  push(alongside: (sql: Sql) => Promise<unknown>): Promise<void>;
  pull(): Promise<void>;
  /** What is here and does not travel. */
  leftOut(): string[];
  /** The files beside which another worker's version has been put since the last call. */
  takeConflicts(): string[];
  /** From now on nothing is written. */
  seal(): void;
}

export interface Journey {
  writer: Writer;
  roots: string[];
  scopes: string[];
  tenancy: Tenancy;
  /** How many letters it has had, when last looked at. */
  letters(): number;
}

export async function travelling(
  cluster: Cluster,
  { writer, roots, scopes, tenancy, letters }: Journey,
): Promise<Travelling> {
  const { lease, outputs, folders, scratch } = writer;
  const [{ postgres }, replica, places] = [cluster, cluster.replicaOf(lease.id), cluster.placesOf(lease.id)];
  const conflicts: string[] = [];
  let shipped = 0;
  const touched = new Map<string, number>();
  let [leftOut, isSealed]: [string[], boolean] = [[], false];
  const touch = (ref: string, looks: number): void => {
    const path = relative(folders.tree, outputs.path(ref));
    touched.set(path, looks === Infinity || looks === 1 ? looks : Math.max(looks, touched.get(path) ?? 0));
  };
  async function check(sql: Sql): Promise<void> {
    if (isSealed) throw new BusyError('This worker has given the run up.');
    await holdAll(sql, tenancy.leases());
  }

  async function push(commit: (write: (sql: Sql) => Promise<void>) => Promise<void>): Promise<void> {
    const files = [...touched.keys()];
    for (const [path, looks] of touched)
      if (looks > 1) touched.set(path, looks - 1);
      else touched.delete(path);
    const more = await replica.push({
      roots: roots.filter((root) => !isOutput(root)),
      files,
      check,
      commit: (write, found) =>
        commit(async (sql) => {
          await write(sql);
          const now = found.slice(0, MOST_LEFT_OUT);
          if (now.join() !== leftOut.join())
            await sql('UPDATE runs SET left_out = $2 WHERE id = $1', lease.id, JSON.stringify(now));
          leftOut = now;
        }),
    });
    conflicts.push(...more);
  }

  /** After any failure it is not known what the copy holds. */
  async function guarded(work: () => Promise<void>): Promise<void> {
    try {
      if (isSealed) throw new BusyError('This worker has given the run up.');
      await work();
    } catch (error) {
      tenancy.spoil();
      throw error;
    }
  }

  async function store(events: readonly RunEvent[], durable: boolean): Promise<void> {
    const snapshots = await shipSnapshots(cluster, lease.id, writer.snapshotStore(), shipped, () =>
      check(postgres.query),
    );
    const commit = (write?: (sql: Sql) => Promise<void>): Promise<void> =>
      append(postgres, {
        lease,
        events,
        places,
        scopes,
        alongside: (sql) => snapshots.write(sql).then(() => write?.(sql)),
      });
    await (durable || events.some(({ type }) => AFTER_EFFECTS.includes(type)) ? push(commit) : commit());
    shipped += snapshots.count;
  }

  await guarded(async () => {
    conflicts.push(...(await replica.pull(roots)));
    shipped = await fetchSnapshots(cluster, lease.id, writer.snapshotStore());
    for (const folder of [scratch, join(folders.run, 'outputs')]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  });
  return {
    ...writer,
    outputs: {
      ...outputs,
      path(ref) {
        touch(ref, LOOKS);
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
    append: (events, durable) => guarded(() => store(events, durable)),
    // A run looks five times a second, and there is seldom anything.
    inbox: async (after) => (after >= letters() ? [] : writer.inbox(after)),
    push: (alongside) =>
      guarded(() =>
        push((write) => asHolder(postgres, lease, async (sql) => void (await write(sql).then(() => alongside(sql))))),
      ),
    pull: () => guarded(async () => void conflicts.push(...(await replica.pull(roots)))),
    leftOut: () => leftOut,
    takeConflicts: () => conflicts.splice(0),
    seal() {
      isSealed = true;
    },
  };
}
