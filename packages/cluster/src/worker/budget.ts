// A budget that holds across workers. Events add to its totals in their own transaction.
import type { Budget } from '../../../../src/runtime/tree-budget.ts';
import type { Postgres } from '../postgres/connection.ts';
import { asHolder, type Lease } from '../postgres/lease.ts';

export const purseOf = (postgres: Postgres, scope: string, lease: Lease): Budget => ({
  note() {},
  cost: async () =>
    (await postgres.query<{ cost: number }>('SELECT cost FROM totals WHERE run = $1', scope))[0]?.cost ?? 0,
  claimStep: async (run, most) =>
    most === Infinity ||
    asHolder(postgres, lease, async (sql) => {
      // The count is a statement of its own, so that it sees the claims of those that had the lock before.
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
        Math.min(most - steps, 2 ** 30),
      );
      return row?.is_claiming ?? false;
    }),
});
