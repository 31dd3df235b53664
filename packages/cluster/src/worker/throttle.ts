// Each provider's limits, across workers: how many requests it gets at once, and its word to hold them.
//
// A slot lapses unless it is renewed. A dead worker's runs may have to queue behind the very runs that wait for its slots.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Model } from '../../../../src/core/model.ts';
import type { Cluster } from '../cluster.ts';
import { asHolder, type Lease } from '../postgres/lease.ts';

const [POLL_MS, LONGEST_HOLD_MS] = [200, 60_000];

export function throttled(model: Model, { postgres, config }: Cluster, lease: Lease): Model {
  const provider = model.id.split('/')[0]?.toLowerCase() ?? '';
  const most = config.requests[provider];
  const until = `now() + interval '${config.takeoverMs} milliseconds'`;

  async function mayGo(slot: string): Promise<boolean> {
    if ((await postgres.query('SELECT 1 FROM provider_holds WHERE provider = $1 AND until > now()', provider)).length)
      return false;
    if (!most) return true;
    return asHolder(postgres, lease, async (sql) => {
      await sql('SELECT pg_advisory_xact_lock(hashtext($1))', provider);
      const rows = await sql(
        `INSERT INTO provider_slots SELECT $1, $2, ${until}, $3
         WHERE $4 > (SELECT count(*) FROM provider_slots WHERE provider = $2 AND id != $1 AND until > now())
         ON CONFLICT (id) DO UPDATE SET run = excluded.run RETURNING 1`,
        slot,
        provider,
        lease.id,
        most,
      );
      return rows.length > 0;
    });
  }

  return {
    ...model,
    async ask(request) {
      const slot = randomUUID();
      while (!(await mayGo(slot))) await sleep(POLL_MS * (0.5 + Math.random()), undefined, { signal: request.signal });
      const renew = (): unknown =>
        postgres.query(`UPDATE provider_slots SET until = ${until} WHERE id = $1`, slot).catch(() => {});
      const renewal = most && setInterval(renew, config.takeoverMs / 3);
      try {
        const result = await model.ask(request);
        const holdMs = 'failure' in result && result.failure.kind === 'transient' && result.failure.retryAfterMs;
        if (holdMs)
          await postgres.query(
            `INSERT INTO provider_holds VALUES ($1, now() + $2 * interval '1 millisecond')
             ON CONFLICT (provider) DO UPDATE SET until = greatest(provider_holds.until, excluded.until)`,
            provider,
            Math.min(holdMs, LONGEST_HOLD_MS),
          );
        return result;
      } finally {
        clearInterval(renewal);
        if (most) await postgres.query('DELETE FROM provider_slots WHERE id = $1', slot);
      }
    },
  };
}
