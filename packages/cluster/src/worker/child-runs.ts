// Child runs across workers: a parent hands a child over and waits for it, and a child asks its parent questions
// through Postgres.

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
import { endIfQueued, ensureScheduled, handOver, type JobSpec } from '../hand-over.ts';
import type { Lease } from '../postgres/lease.ts';
import { DRAINED, lockLease, withLease } from '../postgres/lease.ts';
import type { SyncingWriter } from './syncing-writer.ts';

const RESCHEDULE_INTERVAL_MS = 60_000;

/** A run that this worker has claimed. */
export interface ClaimedRun {
  cluster: Cluster;
  journal: Journal;
  lease: Lease;
  writer: SyncingWriter;
  spec: JobSpec;
  /** Fires when the run leaves this worker before it is over. Its children keep running. */
  leaving: AbortSignal;
}

type ParentAnswer = { value: Json } | { error: string };

export function createChildStarter(claimed: ClaimedRun): SessionOptions['startChild'] {
  const { cluster, journal, lease, writer, spec, leaving } = claimed;
  const { postgres } = cluster;
  const treePaths = cluster.pathsOf(lease.id);

  async function answer(id: string, { askParent }: ParentLink, signal: AbortSignal): Promise<void> {
    const [row] = await postgres.query<{ question: string }>('SELECT question FROM questions WHERE id = $1', id);
    if (!row) return;
    await writer.pull();
    const question = JSON.parse(treePaths.toLocal(row.question));
    let reply: ParentAnswer;
    try {
      reply = { value: askParent ? await askParent(question, signal) : null };
    } catch (error) {
      // The question stays open: either the child is stopped too, or the parent answers once it is resumed.
      if (error instanceof Stopped || signal.aborted) throw error;
      reply = { error: messageOf(error) };
    }
    await writer.push((sql) =>
      sql('UPDATE questions SET answer = $2 WHERE id = $1', id, treePaths.toStored(JSON.stringify(reply))),
    );
  }

  function follow(header: RunHeader, features: Feature[], parentLink: ParentLink): RunHandle {
    const { id } = header;
    const cleanup = new AbortController();
    const answering = new Map<string, AbortController>();
    const requestEnd = (column: 'stop' | 'halt', ending: RunOutcome): void => {
      if (leaving.aborted || ending.cause === DRAINED.cause) return;
      // A failure is ignored: if this write fails, so do the parent's own, and the parent leaves this worker.
      withLease(postgres, lease, (sql) =>
        sql(`UPDATE runs SET ${column} = $2 WHERE id = $1`, id, JSON.stringify(ending)),
      )
        .then(() => endIfQueued(cluster, id, ending))
        .catch(() => {});
    };
    const { halting } = parentLink.tree;
    const halt = (): void => requestEnd('halt', (halting.reason as Stopped).ending);
    if (halting.aborted) halt();
    halting.addEventListener('abort', halt, { signal: cleanup.signal });
    const rescheduler = setInterval(() => ensureScheduled(cluster, id).catch(() => {}), RESCHEDULE_INTERVAL_MS);

    const ended = new Promise<void>((resolve, reject) => {
      if (leaving.aborted) reject(leaving.reason);
      leaving.addEventListener('abort', () => reject(leaving.reason), { signal: cleanup.signal });
      const unwatch = cluster.watch(id, (status) => {
        if (!status?.is_live) return resolve();
        for (const [question, controller] of answering) {
          if (status.asked.includes(question)) continue;
          answering.delete(question);
          controller.abort();
        }
        for (const question of status.asked.filter((each) => !answering.has(each))) {
          const controller = new AbortController();
          answering.set(question, controller);
          answer(question, parentLink, controller.signal).catch(() => {});
        }
      });
      cleanup.signal.addEventListener('abort', unwatch);
    }).finally(() => {
      clearInterval(rescheduler);
      for (const controller of [cleanup, ...answering.values()]) controller.abort();
    });

    const finished = ended.then(async () => {
      await writer.pull();
      const reader = await journal.open(header);
      return cluster.host.loadState(reader, features).finally(reader.close);
    });
    return { header, features, finished, stop: (ending) => requestEnd('stop', ending) };
  }

  return async (given) => {
    const plan = { ...given, header: { ...given.header, isRemote: true } };
    const { header, features, parentLink } = plan;
    if (await journal.find(header.id)) {
      // The child is still live: it was handed over before its parent was resumed.
      if (await ensureScheduled(cluster, header.id)) return follow(header, features, parentLink);
      // The child may have ended, and changed files, since this worker last pulled.
      await writer.pull();
    }
    const createChildSpec = ({ terms }: RunState): JobSpec => ({
      treeSettings: spec.treeSettings,
      isProgram: spec.isProgram,
      // A git guard lives in its process, so a child on another worker opens its own.
      around: { ...parentLink.sandbox, gitGuard: undefined },
      timeoutMs: parentLink.timeoutMs,
      trial: terms?.apart ? { id: header.id, apart: terms.apart } : spec.trial,
      budgetScope: terms?.budgetScope ? { id: header.id, ...terms.budgetScope } : spec.budgetScope,
      leftOut: [...new Set([...writer.leftOut(), ...spec.leftOut])],
    });
    return cluster.host.createOrResumeChild(plan, async (run) => {
      await handOver(
        cluster,
        run,
        { app: plan.options.app },
        () => createChildSpec(run.state),
        (sql) => lockLease(sql, lease),
      );
      return follow(header, features, parentLink);
    });
  };
}

export function createParentAsker(
  { cluster, lease, writer }: ClaimedRun,
  halting: AbortSignal,
): NonNullable<ParentLink['askParent']> {
  const { postgres } = cluster;
  const treePaths = cluster.pathsOf(lease.id);
  return async (question, given) => {
    const id = randomUUID();
    const cleanup = new AbortController();
    const text = treePaths.toStored(JSON.stringify(question));
    await writer.push((sql) =>
      sql('INSERT INTO questions VALUES ($1, $2, $3) ON CONFLICT DO NOTHING', id, lease.id, text),
    );
    try {
      await new Promise<void>((resolve, reject) => {
        for (const signal of [given, halting]) {
          if (signal.aborted) reject(signal.reason);
          signal.addEventListener('abort', () => reject(signal.reason), { signal: cleanup.signal });
        }
        const unwatch = cluster.watch(lease.id, (status) => {
          if (status?.answered.includes(id)) resolve();
        });
        cleanup.signal.addEventListener('abort', unwatch);
      });
      const [row] = await postgres.query<{ answer: string }>('SELECT answer FROM questions WHERE id = $1', id);
      if (!row) throw new StorageError("The parent's answer is gone.");
      await writer.pull();
      const reply: ParentAnswer = JSON.parse(treePaths.toLocal(row.answer));
      if ('error' in reply) throw new Error(reply.error);
      return reply.value;
    } finally {
      cleanup.abort();
      await withLease(postgres, lease, (sql) => sql('DELETE FROM questions WHERE id = $1', id)).catch(() => {});
    }
  };
}
