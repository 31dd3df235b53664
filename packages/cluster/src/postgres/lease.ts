// The right to write a run, and what is written with it. Every write checks the lease's fencing number in its own transaction.

import type { RunEvent, RunOutcome } from '../../../../src/core/events.ts';
import { chargeOf } from '../../../../src/runtime/tree-budget.ts';
import { BusyError, StorageError } from '../../../../src/util/errors.ts';
import type { Places } from '../places.ts';
import type { Postgres, Sql } from './connection.ts';

export interface Lease {
  id: string;
  fence: number;
}

/** A run that ends so has only left its worker. */
export const DRAINED: RunOutcome = {
  outcome: 'paused',
  cause: 'drain',
  reason: 'Its worker was shut down, and another goes on.',
};
const ORPHANED: RunOutcome = { outcome: 'interrupted', cause: 'parent', reason: 'Its parent stopped.' };
const PROGRESS = ['model.replied', 'command.finished', 'child.ended', 'run.ended'];

const takenOver = (): BusyError => new BusyError('Another process has taken this run over.');

/** Nobody can take the run over until the transaction ends. Returns the number of its last event. */
export async function hold(sql: Sql, { id, fence }: Lease): Promise<number> {
  const [row] = await sql<{ seq: number }>(
    'SELECT seq FROM runs WHERE id = $1 AND fence = $2 FOR NO KEY UPDATE',
    id,
    fence,
  );
  if (!row) throw takenOver();
  return row.seq;
}

export async function holdAll(sql: Sql, leases: Lease[]): Promise<void> {
  const rows = await sql(
    'SELECT 1 FROM runs JOIN unnest($1::text[], $2::integer[]) AS held (id, fence) USING (id, fence) FOR SHARE OF runs',
    leases.map(({ id }) => id),
    leases.map(({ fence }) => fence),
  );
  if (rows.length < leases.length) throw takenOver();
}

export const asHolder = <T>(postgres: Postgres, lease: Lease, work: (sql: Sql) => Promise<T>): Promise<T> =>
  postgres.transaction(async (sql) => {
    await hold(sql, lease);
    return work(sql);
  });

/** What the last holder had under way is over. */
export async function clearUp(sql: Sql, id: string): Promise<void> {
  await sql('WITH slots AS (DELETE FROM provider_slots WHERE run = $1) DELETE FROM questions WHERE run = $1', id);
}

export interface Append {
  lease: Lease;
  events: readonly RunEvent[];
  places: Places;
  /** The runs whose totals it counts towards. */
  scopes?: string[];
  /** More for the same transaction. */
  alongside?(sql: Sql): Promise<unknown>;
}

export function append(postgres: Postgres, { lease, events, places, scopes = [], alongside }: Append): Promise<void> {
  const { id } = lease;
  const [first = 0, last = 0] = [events[0]?.seq, events.at(-1)?.seq];
  const charges = events.map(chargeOf);
  const [steps, cost] = (['steps', 'cost'] as const).map((kind) => charges.reduce((sum, each) => sum + each[kind], 0));
  const ending = events.findLast((event) => event.type === 'run.ended');
  const isOver = ending !== undefined && ending.cause !== DRAINED.cause;
  let tries = 0;

  return postgres.transaction(async (sql) => {
    const isAgain = tries++ > 0;
    const stored = await hold(sql, lease);
    // The connection may have broken after the commit, and before the word of it.
    if (isAgain && stored === last) return;
    if (stored !== first - 1) throw new StorageError(`Run ${id} has ${stored} events, and was given number ${first}.`);
    await sql(
      `WITH added AS (INSERT INTO events SELECT $1, * FROM unnest($2::integer[], $3::text[]))
       UPDATE runs SET seq = $4, is_claiming = is_claiming AND NOT $5, strikes = CASE WHEN $6 THEN 0 ELSE strikes END, is_live = is_live AND NOT $7
       WHERE id = $1`,
      id,
      events.map(({ seq }) => seq),
      events.map((event) => places.stored(JSON.stringify(event))),
      last,
      charges.some(({ endsClaim }) => endsClaim),
      events.some(({ type }) => PROGRESS.includes(type)),
      isOver,
    );
    await alongside?.(sql);
    if (ending) await clearUp(sql, id);
    if (isOver)
      await sql(
        "UPDATE runs SET stop = $2 WHERE id > $1 || '-' AND id < $1 || '.' AND is_live",
        id,
        JSON.stringify(ORPHANED),
      );
    // Last, since every run of the tree waits for these rows.
    for (const scope of steps || cost ? scopes : [])
      await sql('UPDATE totals SET steps = steps + $2, cost = cost + $3 WHERE run = $1', scope, steps, cost);
  });
}
