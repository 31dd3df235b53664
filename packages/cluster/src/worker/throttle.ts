// Each provider's limits, across workers: its concurrent requests, and the wait that it asks for with Retry-After.
//
// A slot expires unless it is renewed. A takeover alone could not be relied on to free a dead worker's slots, since its
// runs may be queued behind the runs that wait for those slots.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Model } from '../../../../src/core/model.ts';
import type { Cluster } from '../cluster.ts';
import { type Lease, withLease } from '../postgres/lease.ts';

const POLL_MS = 200;
const MAX_HOLD_MS = 60_000;

export function withProviderLimits(model: Model, { postgres, config }: Cluster, lease: Lease): Model {
  const provider = model.id.split('/')[0]?.toLowerCase() ?? '';
  const maxRequests = config.requests[provider];
  const expiry = `now() + interval '${config.takeoverMs} milliseconds'`;

  async function tryAcquire(slot: string): Promise<boolean> {
    const holds = await postgres.query('SELECT 1 FROM provider_holds WHERE provider = $1 AND until > now()', provider);
    if (holds.length) return false;
    if (!maxRequests) return true;
    return withLease(postgres, lease, async (sql) => {
      await sql('SELECT pg_advisory_xact_lock(hashtext($1))', provider);
      const rows = await sql(
        `INSERT INTO provider_slots SELECT $1, $2, ${expiry}, $3
         WHERE $4 > (SELECT count(*) FROM provider_slots WHERE provider = $2 AND id != $1 AND until > now())
         ON CONFLICT (id) DO UPDATE SET run = excluded.run RETURNING 1`,
        slot,
        provider,
        lease.id,
        maxRequests,
      );
      return rows.length > 0;
    });
  }

  return {
    ...model,
    async ask(request) {
      const slot = randomUUID();
      while (!(await tryAcquire(slot)))
        await sleep(POLL_MS * (0.5 + Math.random()), undefined, { signal: request.signal });
      const renew = (): unknown =>
        postgres.query(`UPDATE provider_slots SET until = ${expiry} WHERE id = $1`, slot).catch(() => {});
      const renewal = maxRequests ? setInterval(renew, config.takeoverMs / 3) : undefined;
      try {
        const result = await model.ask(request);
        const holdMs =
          'failure' in result && result.failure.kind === 'transient' ? result.failure.retryAfterMs : undefined;
        if (holdMs)
          await postgres.query(
            `INSERT INTO provider_holds VALUES ($1, now() + $2 * interval '1 millisecond')
             ON CONFLICT (provider) DO UPDATE SET until = greatest(provider_holds.until, excluded.until)`,
            provider,
            Math.min(holdMs, MAX_HOLD_MS),
          );
        return result;
      } finally {
        clearInterval(renewal);
        if (maxRequests) await postgres.query('DELETE FROM provider_slots WHERE id = $1', slot);
      }
    },
  };
}
