// Driving a run on a worker: take its lease, fetch its files, and resume it from the journal, with the same loop as a
// local run.

import { mkdirSync } from 'node:fs';
import { rootOf } from '../../../../src/core/children.ts';
import type { RunOutcome } from '../../../../src/core/events.ts';
import { Stopped } from '../../../../src/loop/turn.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { BusyError, UsageError } from '../../../../src/util/errors.ts';
import { appendRunEnded, type JobSpec } from '../hand-over.ts';
import { createPostgresJournal } from '../postgres/journal.ts';
import { clearLeaseState, DRAINED } from '../postgres/lease.ts';
import type { RunStatusRow } from '../postgres/watch.ts';
import type { ScheduledTurn } from '../temporal/workflow.ts';
import type { ClaimedRun } from './child-runs.ts';
import type { WorkerContext } from './context.ts';
import { createParentLink, launchRun, openingEvents } from './launch.ts';
import { syncRootsOf } from './replica-pool.ts';
import { openSyncingWriter } from './syncing-writer.ts';

/** A run is paused after this many claims without progress, since it may be what crashes its workers. */
const MAX_ATTEMPTS = 8;
const EVICTED: RunOutcome = { outcome: 'interrupted', cause: 'evicted', reason: 'This worker has given the run up.' };

interface ClaimRow extends Pick<RunStatusRow, 'fence' | 'letters' | 'stop' | 'halt'> {
  attempts: number;
  orders: string;
  left_out: string;
  /** No worker has appended an event in this turn. */
  is_fresh: boolean;
}

/** Returns whether the turn is over. If not, another worker must go on. */
export async function claimRun(
  worker: WorkerContext,
  { run: id, turn }: ScheduledTurn,
  scheduledAt: number,
): Promise<boolean> {
  const { cluster } = worker;
  const claim = await cluster.postgres.transaction(async (sql) => {
    const [row] = await sql<ClaimRow>(
      `UPDATE runs SET fence = fence + 1, strikes = strikes + 1, is_claiming = false, scheduled_at = $3
       WHERE id = $1 AND turn = $2 AND is_live AND scheduled_at <= $3
       RETURNING fence, letters, stop, halt, strikes AS attempts, orders, left_out, seq = opened_at_seq AS is_fresh`,
      id,
      turn,
      scheduledAt,
    );
    if (row) await clearLeaseState(sql, id);
    return row;
  });
  const local = cluster.host.createAppContext({ folder: cluster.home, env: worker.env, home: worker.home });
  const { masker } = local;
  const journal = createPostgresJournal(cluster, masker.all);
  if (!claim) return true;
  const header = await journal.find(id);
  if (!header) return true;
  worker.log(`Run ${id} is ${claim.is_fresh ? 'begun' : 'taken over'}.`);

  const lease = { id, fence: claim.fence };
  const spec: JobSpec = JSON.parse(cluster.pathsOf(id).toLocal(claim.orders));
  const postgresWriter = journal.createWriter(header, lease);
  const roots = syncRootsOf(header, spec, postgresWriter.folders);
  const evicted = new AbortController();
  const cleanup = new AbortController();
  const replicaHandle = await worker.useReplica({ lease, roots, evict: () => evicted.abort(new Stopped(EVICTED)) });
  function onAbort(signal: AbortSignal, act: () => void): void {
    if (signal.aborted) act();
    else signal.addEventListener('abort', act, { signal: cleanup.signal });
  }
  onAbort(worker.closing, replicaHandle.invalidate);

  const stopping = new AbortController();
  const halting = new AbortController();
  let lastInboxNumber = 0;
  function applyStatus(status: Pick<RunStatusRow, 'letters' | 'stop' | 'halt'>): void {
    lastInboxNumber = status.letters;
    if (status.stop) stopping.abort(JSON.parse(status.stop));
    if (status.halt) halting.abort(JSON.parse(status.halt));
  }
  applyStatus(claim);
  const unwatch = cluster.watch(id, (status) => {
    // Another fence in the same live turn means a takeover. Once the run has ended, anyone may take the lease.
    if (status?.fence === lease.fence) applyStatus(status);
    else if (status?.is_live && status.turn === turn) replicaHandle.invalidate();
  });

  try {
    if (claim.attempts > MAX_ATTEMPTS)
      throw new UsageError(`${MAX_ATTEMPTS} workers in a row have failed at this run. Look at their logs.`);
    const scopes = [rootOf(id), spec.trial?.id, spec.budgetScope?.id].filter((each) => each !== undefined);
    const writer = await openSyncingWriter(cluster, {
      writer: postgresWriter,
      roots,
      scopes,
      replicaHandle,
      lastInboxNumber: () => lastInboxNumber,
    });
    onAbort(evicted.signal, writer.seal);
    mkdirSync(header.folder, { recursive: true });
    const leaving = new AbortController();
    onAbort(evicted.signal, () => leaving.abort(evicted.signal.reason));
    const claimed: ClaimedRun = { cluster, journal, lease, writer, spec, leaving: leaving.signal };
    const app: AppContext = { ...local, folder: header.folder, journal };
    const parentLink = createParentLink(claimed, worker);
    onAbort(halting.signal, () => parentLink.tree.halt(halting.signal.reason));
    onAbort(worker.draining, () => {
      parentLink.tree.halt(DRAINED);
      leaving.abort(new Stopped(DRAINED));
    });

    const run = await launchRun(app, header, claimed, parentLink, worker, (state) => {
      const hasMoved = state.steps > 0 && !replicaHandle.wasHere;
      return openingEvents(state, writer, [...JSON.parse(claim.left_out), ...spec.leftOut], {
        isFresh: claim.is_fresh,
        hasMoved,
      });
    });
    onAbort(stopping.signal, () => run.stop(stopping.signal.reason));
    onAbort(evicted.signal, () => run.stop(EVICTED));
    const { ending } = await run.finished;
    const isOver = !evicted.signal.aborted && ending?.cause !== DRAINED.cause;
    worker.log(`Run ${id} is ${isOver ? ending?.outcome : 'left to another worker'}.`);
    await run.flushed;
    return isOver;
  } catch (error) {
    if (!(error instanceof UsageError) || error instanceof BusyError) throw error;
    // The run is paused and not failed, since a failed child would not be resumed once the worker is fixed.
    const reason = masker.all(`The worker could not drive it: ${error.message}`);
    await appendRunEnded(cluster, lease, { outcome: 'paused', cause: 'settings', reason });
    return true;
  } finally {
    unwatch();
    cleanup.abort();
    await postgresWriter.close();
    await replicaHandle.leave();
  }
}
