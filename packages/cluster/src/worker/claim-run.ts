// Driving a run on a worker: take its lease, fetch its files, and resume it from the journal with the one loop there is.

import { mkdirSync } from 'node:fs';
import { rootOf } from '../../../../src/core/children.ts';
import type { RunOutcome } from '../../../../src/core/events.ts';
import { Stopped } from '../../../../src/loop/turn.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { BusyError, UsageError } from '../../../../src/util/errors.ts';
import { endWithout, type Orders } from '../hand-over.ts';
import { postgresJournal } from '../postgres/journal.ts';
import { clearUp, DRAINED } from '../postgres/lease.ts';
import type { Sight } from '../postgres/watch.ts';
import type { Turn } from '../temporal/workflow.ts';
import type { Member } from './child-runs.ts';
import { launch, newsOf, type Post, tiesOf } from './launch.ts';
import { travelling } from './syncing-writer.ts';
import { rootsOf } from './trees.ts';

/** A run that brings down each worker that takes it is paused after this many. */
const MOST_STRIKES = 8;
const EVICTED: RunOutcome = { outcome: 'interrupted', cause: 'evicted', reason: 'This worker has given the run up.' };

interface Claim extends Pick<Sight, 'fence' | 'letters' | 'stop' | 'halt'> {
  strikes: number;
  orders: string;
  left_out: string;
  /** No worker has written to it in this turn. */
  is_fresh: boolean;
}

/** Returns whether the turn is over. If not, another worker must go on. */
export async function takeUp(post: Post, { run: id, turn }: Turn, scheduledAt: number): Promise<boolean> {
  const { cluster } = post;
  const claim = await cluster.postgres.transaction(async (sql) => {
    const [row] = await sql<Claim>(
      `UPDATE runs SET fence = fence + 1, strikes = strikes + 1, is_claiming = false, scheduled_at = $3
       WHERE id = $1 AND turn = $2 AND is_live AND scheduled_at <= $3
       RETURNING fence, letters, stop, halt, strikes, orders, left_out, seq = opened_at_seq AS is_fresh`,
      id,
      turn,
      scheduledAt,
    );
    if (row) await clearUp(sql, id);
    return row;
  });
  const local = cluster.host.createAppContext({ folder: cluster.home, env: post.env, home: post.home });
  const { masker } = local;
  const journal = postgresJournal(cluster, masker.all);
  const header = claim && (await journal.find(id));
  if (!claim || !header) return true;
  post.log(`Run ${id} is ${claim.is_fresh ? 'begun' : 'taken over'}.`);

  const lease = { id, fence: claim.fence };
  const orders: Orders = JSON.parse(cluster.placesOf(id).local(claim.orders));
  const plain = journal.writerFor(header, lease);
  const roots = rootsOf(header, orders, plain.folders);
  const [evicted, over] = [new AbortController(), new AbortController()];
  const tenancy = await post.trees({ lease, roots, evict: () => evicted.abort(new Stopped(EVICTED)) });
  const when = (signal: AbortSignal, act: () => void): void =>
    signal.aborted ? act() : signal.addEventListener('abort', act, { signal: over.signal });
  when(post.closing, tenancy.spoil);

  const [stopping, halting] = [new AbortController(), new AbortController()];
  let letters = 0;
  function heed(sight: Pick<Sight, 'letters' | 'stop' | 'halt'>): void {
    letters = sight.letters;
    if (sight.stop) stopping.abort(JSON.parse(sight.stop));
    if (sight.halt) halting.abort(JSON.parse(sight.halt));
  }
  heed(claim);
  const unwatch = cluster.watch(id, (sight) => {
    // Once its ending is on record, anyone may take the lease.
    if (sight?.fence === lease.fence) heed(sight);
    else if (sight?.is_live && sight.turn === turn) tenancy.spoil();
  });

  try {
    if (claim.strikes > MOST_STRIKES)
      throw new UsageError(`${MOST_STRIKES} workers in a row have failed at this run. Look at their logs.`);
    const scopes = [rootOf(id), orders.trial?.id, orders.budgetScope?.id].filter((each) => each !== undefined);
    const writer = await travelling(cluster, { writer: plain, roots, scopes, tenancy, letters: () => letters });
    when(evicted.signal, writer.seal);
    mkdirSync(header.folder, { recursive: true });
    const leaving = new AbortController();
    when(evicted.signal, () => leaving.abort(evicted.signal.reason));
    const member: Member = { cluster, journal, lease, writer, orders, leaving: leaving.signal };
    const app: AppContext = { ...local, folder: header.folder, journal };
    const parentLink = tiesOf(member, post);
    when(halting.signal, () => parentLink.tree.halt(halting.signal.reason));
    when(post.draining, () => {
      parentLink.tree.halt(DRAINED);
      leaving.abort(new Stopped(DRAINED));
    });

    const run = await launch(app, header, member, parentLink, post, (state) => {
      const hasMoved = state.steps > 0 && !tenancy.wasHere;
      return newsOf(state, writer, [...JSON.parse(claim.left_out), ...orders.leftOut], {
        isFresh: claim.is_fresh,
        hasMoved,
      });
    });
    when(stopping.signal, () => run.stop(stopping.signal.reason));
    when(evicted.signal, () => run.stop(EVICTED));
    const { ending } = await run.finished;
    const isOver = !evicted.signal.aborted && ending?.cause !== DRAINED.cause;
    post.log(`Run ${id} is ${isOver ? ending?.outcome : 'left to another worker'}.`);
    await run.told;
    return isOver;
  } catch (error) {
    if (!(error instanceof UsageError) || error instanceof BusyError) throw error;
    // A pause, since a child that had failed would not be resumed once the worker is mended.
    const reason = masker.all(`The worker could not drive it: ${error.message}`);
    await endWithout(cluster, lease, { outcome: 'paused', cause: 'settings', reason });
    return true;
  } finally {
    unwatch();
    over.abort();
    await plain.close();
    await tenancy.leave();
  }
}
