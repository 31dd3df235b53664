// Leaving a run to the workers: its opening and its orders go into Postgres together, and then Temporal is told.

import type { BudgetScope } from '../../../src/core/budget.ts';
import type { Isolation } from '../../../src/core/children.ts';
import type { RunEvent, RunOutcome } from '../../../src/core/events.ts';
import type { PreparedRun, SessionOptions } from '../../../src/runtime/contracts.ts';
import type { InheritedSandbox } from '../../../src/runtime/workspace/open-sandbox.ts';
import type { JsonObject } from '../../../src/util/json.ts';
import type { Cluster } from './cluster.ts';
import type { Sql } from './postgres/connection.ts';
import type { Writer } from './postgres/journal.ts';
import { append, type Lease } from './postgres/lease.ts';

/** What a worker must know of a run beyond its journal. */
export interface Orders {
  /** The settings of the run at the top, which say where each model is. */
  treeSettings: JsonObject;
  /** The run at the top is a project or a graph, whose children read its inbox. */
  isProgram: boolean;
  around?: InheritedSandbox;
  timeoutMs?: number;
  /** The trial that it is, or is a helper of. */
  trial?: { id: string; apart: Isolation };
  /** The budget scope that it works in, with the run that opened it. */
  budgetScope?: BudgetScope & { id: string };
  /** What the sender has and did not send. */
  leftOut: string[];
}

/** Returns the turn. `check` throws if the sender has lost its own lease. */
export async function handOver(
  cluster: Cluster,
  run: PreparedRun,
  { app, listener }: Pick<SessionOptions, 'app' | 'listener'>,
  orders: () => Orders,
  check?: (sql: Sql) => Promise<unknown>,
): Promise<number> {
  const { header, writer, state, features } = run;
  const { id } = header;
  const [{ lease }, places] = [writer as Writer, cluster.placesOf(id)];
  async function alongside(sql: Sql): Promise<void> {
    await check?.(sql);
    await sql(
      'UPDATE runs SET is_live = true, turn = fence, opened_at_seq = seq, orders = $2, stop = NULL, halt = NULL, strikes = 0, scheduled_at = 0 WHERE id = $1',
      id,
      places.stored(JSON.stringify(orders())),
    );
    if (!state.terms || state.terms.apart || state.terms.budgetScope)
      await sql('INSERT INTO totals VALUES ($1) ON CONFLICT DO NOTHING', id);
  }
  const opener = {
    ...writer,
    append: (events: readonly RunEvent[]) => append(cluster.postgres, { lease, events, places, alongside }),
  };
  const listeners = { onStored: (event: RunEvent) => listener?.(event, state, features) };
  const recorder = await cluster.host.openRecorder(app, { ...run, writer: opener }, listeners);
  await recorder.commit();
  await writer.close();
  await (await cluster.scheduler()).start({ run: id, turn: lease.fence });
  return lease.fence;
}

/** Its sender may have died between the two steps, or someone may have ended its workflow. Returns whether it is live. */
export async function remind(cluster: Cluster, run: string): Promise<boolean> {
  const [row] = await cluster.postgres.query<{ turn: number }>('SELECT turn FROM runs WHERE id = $1 AND is_live', run);
  if (row) await (await cluster.scheduler()).start({ run, turn: row.turn });
  return row !== undefined;
}

/** For a run that no loop is driving. */
export async function endWithout(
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
  await append(cluster.postgres, { lease, events: [event], places: cluster.placesOf(lease.id) });
}

/** A run that no worker has taken yet need not wait for one in order to stop. */
export async function endIfQueued(cluster: Cluster, id: string, ending: RunOutcome): Promise<void> {
  const [row] = await cluster.postgres.query<{ fence: number }>(
    'UPDATE runs SET fence = fence + 1 WHERE id = $1 AND is_live AND fence = turn RETURNING fence',
    id,
  );
  // A worker that comes in between sees the order or the letter.
  if (row) await endWithout(cluster, { id, ...row }, ending).catch(() => {});
}
