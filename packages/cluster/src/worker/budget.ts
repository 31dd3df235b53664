// A budget that holds across workers. Its totals are updated in the transaction that appends the events, so `note` has
// nothing to do.
import type { Budget } from '../../../../src/runtime/tree-budget.ts';
import type { Postgres } from '../postgres/connection.ts';
import { type Lease, withLease } from '../postgres/lease.ts';

export const createSharedBudget = (postgres: Postgres, scope: string, lease: Lease): Budget => ({
  note() {},
  async cost() {
    const [row] = await postgres.query<{ cost: number }>('SELECT cost FROM totals WHERE run = $1', scope);
    return row?.cost ?? 0;
  },
  async claimStep(run, maxSteps) {
    if (maxSteps === Infinity) return true;
    return withLease(postgres, lease, async (sql) => {
      // The lock is taken in a separate statement, so that the count below sees the claims of the runs that held it
      // before.
      const [{ steps = 0 } = {}] = await sql<{ steps: number }>(
        'SELECT steps FROM totals WHERE run = $1 FOR UPDATE',
        scope,
      );
      const [row] = await sql<{ is_claiming: boolean }>(
        `UPDATE runs SET is_claiming = $3::integer > (
           SELECT count(*) FROM runs AS other
           WHERE other.tree = runs.tree AND other.is_live AND other.is_claiming AND other.id != $1 AND other.id >= $2 AND other.id < $2 || '.')
         WHERE id = $1 RETURNING is_claiming`,
        run,
        scope,
        Math.min(maxSteps - steps, 2 ** 30),
      );
      return row?.is_claiming ?? false;
    });
  },
});
