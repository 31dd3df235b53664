// A lease is the right to write a run. Every write checks the lease's fencing token in the same transaction.

import type { RunEvent, RunOutcome } from '../../../../src/core/events.ts';
import { chargeOf } from '../../../../src/runtime/tree-budget.ts';
import { BusyError, StorageError } from '../../../../src/util/errors.ts';
import type { TreePaths } from '../tree-paths.ts';
import type { Postgres, Sql } from './connection.ts';

export interface Lease {
  id: string;
  /** The fencing token. Taking a run raises it, which makes every earlier lease invalid. */
  fence: number;
}

/** A run with this outcome has only left its worker. It stays live, and another worker resumes it. */
export const DRAINED: RunOutcome = {
  outcome: 'paused',
  cause: 'drain',
  reason: 'Its worker was shut down, and another goes on.',
};
const ORPHANED: RunOutcome = { outcome: 'interrupted', cause: 'parent', reason: 'Its parent stopped.' };
/** Each of these resets the run's count of attempts (the column `strikes`). */
const PROGRESS_EVENTS = ['model.replied', 'command.finished', 'child.ended', 'run.ended'];

const takenOver = (): BusyError => new BusyError('Another process has taken this run over.');

/**
 * Throws if the lease is lost. Otherwise nobody can take the run over until the transaction ends. Returns the number of
 * its last event.
 */
export async function lockLease(sql: Sql, { id, fence }: Lease): Promise<number> {
  const [row] = await sql<{ seq: number }>(
    'SELECT seq FROM runs WHERE id = $1 AND fence = $2 FOR NO KEY UPDATE',
    id,
    fence,
  );
  if (!row) throw takenOver();
  return row.seq;
}

/** Like `lockLease` for several runs, with a shared lock. */
export async function lockLeases(sql: Sql, leases: Lease[]): Promise<void> {
  const rows = await sql(
    'SELECT 1 FROM runs JOIN unnest($1::text[], $2::integer[]) AS held (id, fence) USING (id, fence) FOR SHARE OF runs',
    leases.map(({ id }) => id),
    leases.map(({ fence }) => fence),
  );
  if (rows.length < leases.length) throw takenOver();
}

export const withLease = <T>(postgres: Postgres, lease: Lease, work: (sql: Sql) => Promise<T>): Promise<T> =>
  postgres.transaction(async (sql) => {
    await lockLease(sql, lease);
    return work(sql);
  });

/**
 * Delete the run's provider slots and its questions to its parent, which end with the lease that they were made under.
 */
export async function clearLeaseState(sql: Sql, id: string): Promise<void> {
  await sql('WITH slots AS (DELETE FROM provider_slots WHERE run = $1) DELETE FROM questions WHERE run = $1', id);
}

export interface AppendOptions {
  lease: Lease;
  events: readonly RunEvent[];
  treePaths: TreePaths;
  /** The runs whose budget totals these events count towards. */
  scopes?: string[];
  /** Further writes for the same transaction. */
  alongside?(sql: Sql): Promise<unknown>;
}

export function append(
  postgres: Postgres,
  { lease, events, treePaths, scopes = [], alongside }: AppendOptions,
): Promise<void> {
  const { id } = lease;
  const first = events[0]?.seq ?? 0;
  const last = events.at(-1)?.seq ?? 0;
  const charges = events.map(chargeOf);
  const steps = charges.reduce((sum, charge) => sum + charge.steps, 0);
  const cost = charges.reduce((sum, charge) => sum + charge.cost, 0);
  const ending = events.findLast((event) => event.type === 'run.ended');
  const isOver = ending !== undefined && ending.cause !== DRAINED.cause;
  let tries = 0;

  return postgres.transaction(async (sql) => {
    const isRetry = tries++ > 0;
    const storedSeq = await lockLease(sql, lease);
    // The connection may have broken after the commit, but before its acknowledgement arrived.
    if (isRetry && storedSeq === last) return;
    if (storedSeq !== first - 1)
      throw new StorageError(`Run ${id} has ${storedSeq} events, and was given number ${first}.`);
    await sql(
      `WITH added AS (INSERT INTO events SELECT $1, * FROM unnest($2::integer[], $3::text[]))
       UPDATE runs SET seq = $4, is_claiming = is_claiming AND NOT $5, strikes = CASE WHEN $6 THEN 0 ELSE strikes END, is_live = is_live AND NOT $7
       WHERE id = $1`,
      id,
      events.map(({ seq }) => seq),
      events.map((event) => treePaths.toStored(JSON.stringify(event))),
      last,
      charges.some(({ endsClaim }) => endsClaim),
      events.some(({ type }) => PROGRESS_EVENTS.includes(type)),
      isOver,
    );
    await alongside?.(sql);
    if (ending) await clearLeaseState(sql, id);
    // Stop the run's descendants, whose ids begin with its own and a hyphen.
    if (isOver)
      await sql(
        "UPDATE runs SET stop = $2 WHERE id > $1 || '-' AND id < $1 || '.' AND is_live",
        id,
        JSON.stringify(ORPHANED),
      );
    if (!steps && !cost) return;
    // The totals are updated last, since every run of the tree waits for the locks on these rows.
    for (const scope of scopes)
      await sql('UPDATE totals SET steps = steps + $2, cost = cost + $3 WHERE run = $1', scope, steps, cost);
  });
}
