// Handing a run over to the workers. Its opening events and its job spec are stored in one transaction, and then
// Temporal schedules it.

import type { BudgetScope } from '../../../src/core/budget.ts';
import type { Isolation } from '../../../src/core/children.ts';
import type { RunEvent, RunOutcome } from '../../../src/core/events.ts';
import type { PreparedRun, SessionOptions } from '../../../src/runtime/contracts.ts';
import type { InheritedSandbox } from '../../../src/runtime/workspace/open-sandbox.ts';
import type { JsonObject } from '../../../src/util/json.ts';
import type { Cluster } from './cluster.ts';
import type { Sql } from './postgres/connection.ts';
import type { PostgresWriter } from './postgres/journal.ts';
import { append, type Lease } from './postgres/lease.ts';

/**
 * What a worker must know of a run beyond its journal. It is stored as JSON in the column `orders`, so its keys must
 * stay.
 */
export interface JobSpec {
  /** The top run's settings, which say where each model is served. */
  treeSettings: JsonObject;
  /** The top run is a project or a graph, whose children read its inbox. */
  isProgram: boolean;
  /** The parent's sandbox. A top run has none. */
  around?: InheritedSandbox;
  timeoutMs?: number;
  /** Present if the run is an eval's trial, or a subagent of one. */
  trial?: { id: string; apart: Isolation };
  /** The budget scope that the run works in, with the id of the run that opened the scope. */
  budgetScope?: BudgetScope & { id: string };
  /** Ignored and very large files that the sender has, and did not upload. */
  leftOut: string[];
}

/** Returns the turn's number. `checkLease` runs in the transaction, and throws if the sender has lost its own lease. */
export async function handOver(
  cluster: Cluster,
  run: PreparedRun,
  { app, listener }: Pick<SessionOptions, 'app' | 'listener'>,
  createSpec: () => JobSpec,
  checkLease?: (sql: Sql) => Promise<unknown>,
): Promise<number> {
  const { header, writer, state, features } = run;
  const { id } = header;
  const { lease } = writer as PostgresWriter;
  const treePaths = cluster.pathsOf(id);
  async function markLive(sql: Sql): Promise<void> {
    await checkLease?.(sql);
    await sql(
      'UPDATE runs SET is_live = true, turn = fence, opened_at_seq = seq, orders = $2, stop = NULL, halt = NULL, strikes = 0, scheduled_at = 0 WHERE id = $1',
      id,
      treePaths.toStored(JSON.stringify(createSpec())),
    );
    if (!state.terms || state.terms.apart || state.terms.budgetScope)
      await sql('INSERT INTO totals VALUES ($1) ON CONFLICT DO NOTHING', id);
  }
  const openingWriter = {
    ...writer,
    append: (events: readonly RunEvent[]) =>
      append(cluster.postgres, { lease, events, treePaths, alongside: markLive }),
  };
  const listeners = { onStored: (event: RunEvent) => listener?.(event, state, features) };
  const recorder = await cluster.host.openRecorder(app, { ...run, writer: openingWriter }, listeners);
  await recorder.commit();
  await writer.close();
  await (await cluster.scheduler()).start({ run: id, turn: lease.fence });
  return lease.fence;
}

/**
 * Start a live run's workflow, unless it is running. The sender may have died before it told Temporal, or someone may
 * have terminated the workflow. Returns whether the run is live.
 */
export async function ensureScheduled(cluster: Cluster, run: string): Promise<boolean> {
  const [row] = await cluster.postgres.query<{ turn: number }>('SELECT turn FROM runs WHERE id = $1 AND is_live', run);
  if (row) await (await cluster.scheduler()).start({ run, turn: row.turn });
  return row !== undefined;
}

/** Append `run.ended` to a run that no loop is driving. */
export async function appendRunEnded(
  cluster: Cluster,
  lease: Lease,
  { outcome, cause, reason }: RunOutcome,
): Promise<void> {
  const [row] = await cluster.postgres.query<{ event: string }>(
    'SELECT event FROM events WHERE run = $1 ORDER BY seq DESC LIMIT 1',
    lease.id,
  );
  const { seq, elapsed } = JSON.parse(row?.event ?? '{}');
  const event: RunEvent = { seq: seq + 1, at: Date.now(), elapsed, type: 'run.ended', outcome, cause, reason };
  await append(cluster.postgres, { lease, events: [event], treePaths: cluster.pathsOf(lease.id) });
}

/** A run that no worker has claimed yet need not wait for one in order to stop. */
export async function endIfQueued(cluster: Cluster, id: string, ending: RunOutcome): Promise<void> {
  const [row] = await cluster.postgres.query<{ fence: number }>(
    'UPDATE runs SET fence = fence + 1 WHERE id = $1 AND is_live AND fence = turn RETURNING fence',
    id,
  );
  // This fails if a worker claims the run meanwhile. That worker then sees the stop request or the cancel message.
  if (row) await appendRunEnded(cluster, { id, ...row }, ending).catch(() => {});
}
