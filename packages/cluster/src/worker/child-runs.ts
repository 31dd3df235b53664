// The children primitive across workers: a parent hands a child over and waits, and a child asks its parent through Postgres.

import { randomUUID } from 'node:crypto';
import type { RunOutcome } from '../../../../src/core/events.ts';
import type { Feature } from '../../../../src/core/feature.ts';
import type { Journal, RunHeader } from '../../../../src/core/journal.ts';
import type { RunState } from '../../../../src/core/state.ts';
import { Stopped } from '../../../../src/loop/turn.ts';
import type { ParentLink, RunHandle, SessionOptions } from '../../../../src/runtime/contracts.ts';
import { messageOf, StorageError } from '../../../../src/util/errors.ts';
import type { Json } from '../../../../src/util/json.ts';
import type { Cluster } from '../cluster.ts';
import { endIfQueued, handOver, type Orders, remind } from '../hand-over.ts';
import type { Lease } from '../postgres/lease.ts';
import { asHolder, DRAINED, hold } from '../postgres/lease.ts';
import type { Travelling } from './syncing-writer.ts';

const REMIND_MS = 60_000;

export interface Member {
  cluster: Cluster;
  journal: Journal;
  lease: Lease;
  writer: Travelling;
  orders: Orders;
  /** Fires when the run leaves this worker and is not over. Its children go on. */
  leaving: AbortSignal;
}

type Answer = { value: Json } | { error: string };

export function createChildStarter(member: Member): SessionOptions['startChild'] {
  const { cluster, journal, lease, writer, orders, leaving } = member;
  const { postgres } = cluster;
  const places = cluster.placesOf(lease.id);

  async function answer(id: string, { askParent }: ParentLink, signal: AbortSignal): Promise<void> {
    const [row] = await postgres.query<{ question: string }>('SELECT question FROM questions WHERE id = $1', id);
    if (!row) return;
    await writer.pull();
    const reply: Answer = await (
      askParent?.(JSON.parse(places.local(row.question)), signal) ?? Promise.resolve(null)
    ).then(
      (value) => ({ value }),
      (error) => {
        // Then the child is stopped too, or the next parent answers.
        if (error instanceof Stopped || signal.aborted) throw error;
        return { error: messageOf(error) };
      },
    );
    await writer.push((sql) =>
      sql('UPDATE questions SET answer = $2 WHERE id = $1', id, places.stored(JSON.stringify(reply))),
    );
  }

  function follow(header: RunHeader, features: Feature[], parentLink: ParentLink): RunHandle {
    const { id } = header;
    const over = new AbortController();
    const answering = new Map<string, AbortController>();
    const order = (column: 'stop' | 'halt', ending: RunOutcome): void => {
      if (leaving.aborted || ending.cause === DRAINED.cause) return;
      // If this cannot be written, nothing can, and the parent leaves.
      asHolder(postgres, lease, (sql) =>
        sql(`UPDATE runs SET ${column} = $2 WHERE id = $1`, id, JSON.stringify(ending)),
      )
        .then(() => endIfQueued(cluster, id, ending))
        .catch(() => {});
    };
    const { halting } = parentLink.tree;
    const halt = (): void => order('halt', (halting.reason as Stopped).ending);
    if (halting.aborted) halt();
    halting.addEventListener('abort', halt, { signal: over.signal });
    const reminder = setInterval(() => remind(cluster, id).catch(() => {}), REMIND_MS);

    const ended = new Promise<void>((resolve, reject) => {
      if (leaving.aborted) reject(leaving.reason);
      leaving.addEventListener('abort', () => reject(leaving.reason), { signal: over.signal });
      const unwatch = cluster.watch(id, (sight) => {
        if (!sight?.is_live) return resolve();
        for (const [question, stopper] of answering)
          if (!sight.asked.includes(question) && answering.delete(question)) stopper.abort();
        for (const question of sight.asked.filter((each) => !answering.has(each))) {
          const stopper = new AbortController();
          answering.set(question, stopper);
          answer(question, parentLink, stopper.signal).catch(() => {});
        }
      });
      over.signal.addEventListener('abort', unwatch);
    }).finally(() => {
      clearInterval(reminder);
      for (const stopper of [over, ...answering.values()]) stopper.abort();
    });

    const finished = ended.then(async () => {
      await writer.pull();
      const reader = await journal.open(header);
      return cluster.host.loadState(reader, features).finally(reader.close);
    });
    return { header, features, finished, stop: (ending) => order('stop', ending) };
  }

  return async (given) => {
    const plan = { ...given, header: { ...given.header, isRemote: true } };
    const { header, features, parentLink } = plan;
    if (await journal.find(header.id)) {
      // A worker has had the child, or has been about to, since before its parent was resumed.
      if (await remind(cluster, header.id)) return follow(header, features, parentLink);
      // It may have ended since this worker last looked.
      await writer.pull();
    }
    const ordersFor = ({ terms }: RunState): Orders => ({
      treeSettings: orders.treeSettings,
      isProgram: orders.isProgram,
      // A git guard lives in its process, so a child on another worker opens its own.
      around: { ...parentLink.sandbox, gitGuard: undefined },
      timeoutMs: parentLink.timeoutMs,
      trial: terms?.apart ? { id: header.id, apart: terms.apart } : orders.trial,
      budgetScope: terms?.budgetScope ? { id: header.id, ...terms.budgetScope } : orders.budgetScope,
      leftOut: [...new Set([...writer.leftOut(), ...orders.leftOut])],
    });
    return cluster.host.createOrResumeChild(plan, async (run) => {
      await handOver(
        cluster,
        run,
        { app: plan.options.app },
        () => ordersFor(run.state),
        (sql) => hold(sql, lease),
      );
      return follow(header, features, parentLink);
    });
  };
}

export function askingParent(
  { cluster, lease, writer }: Member,
  halting: AbortSignal,
): NonNullable<ParentLink['askParent']> {
  const { postgres } = cluster;
  const places = cluster.placesOf(lease.id);
  return async (question, given) => {
    const [id, over] = [randomUUID(), new AbortController()];
    const text = places.stored(JSON.stringify(question));
    await writer.push((sql) =>
      sql('INSERT INTO questions VALUES ($1, $2, $3) ON CONFLICT DO NOTHING', id, lease.id, text),
    );
    try {
      await new Promise<void>((resolve, reject) => {
        for (const signal of [given, halting]) {
          if (signal.aborted) reject(signal.reason);
          signal.addEventListener('abort', () => reject(signal.reason), { signal: over.signal });
        }
        over.signal.addEventListener(
          'abort',
          cluster.watch(lease.id, (sight) => sight?.answered.includes(id) && resolve()),
        );
      });
      const [row] = await postgres.query<{ answer: string }>('SELECT answer FROM questions WHERE id = $1', id);
      if (!row) throw new StorageError("The parent's answer is gone.");
      await writer.pull();
      const reply: Answer = JSON.parse(places.local(row.answer));
      if ('error' in reply) throw new Error(reply.error);
      return reply.value;
    } finally {
      over.abort();
      await asHolder(postgres, lease, (sql) => sql('DELETE FROM questions WHERE id = $1', id)).catch(() => {});
    }
  };
}
