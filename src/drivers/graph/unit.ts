// Taking one unit to its result: from the journal, from the cache, or by tries and fallbacks.
import { servicesOf } from '../../core/services.ts';
import { succeeded } from '../../core/workspace.ts';
import { milliseconds } from '../../util/duration.ts';
import { pageOf } from '../../util/sources.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { tryAction } from './action.ts';
import { checkOutput, complaintOf, runFor, tryCommand } from './command.ts';
import { nextFor } from './fallback.ts';
import { type ActionRecord, footprintOf, isUnchanged } from './footprint.ts';
import type { Attempt, Piece, Shop } from './piece.ts';
import { began, type Outcome, type Result, settled, tried, type Unit, type Way } from './state.ts';
import { load, store } from './values.ts';

const NEW: Unit = { tries: [], followUps: [] };
const INTERRUPTED: Outcome = {
  opened: [],
  trouble: { kind: 'failure', why: 'it was interrupted, and nobody knows how far it got' },
};

/** Nothing, if another unit has failed first. */
export async function settle(piece: Piece, shop: Shop): Promise<Result | undefined> {
  const { own, run, host, cache } = shop;
  const { key: unit, node, label } = piece;
  const { permission, team } = shop.settings;
  const { prompts, profile, effort } = run.settings;
  /** Of the first try, if this process has made all of it. */
  let first: ActionRecord | undefined;
  const keyNow = async (): Promise<string> =>
    digestOf(
      JSON.stringify([
        piece.digest,
        permission === 'read-only',
        [run.model, team, prompts, profile, effort, await servicesOf(host).user.directions()],
      ]),
    );

  async function keep(result: Result): Promise<Result> {
    if (result.status === 'failed') shop.hasFailed = true;
    for (const page of result.opened) shop.opened.add(pageOf(page));
    await host.record(settled({ unit, result }));
    const { status, gap, ref, opened, stamp } = result;
    const footprint = first && status === 'done' && !gap && node.isCached && (await footprintOf(first, host));
    if (footprint) cache.set(await keyNow(), { value: load(host.outputs, ref), opened, stamp, footprint });
    return result;
  }

  for (;;) {
    const { open, tries, result } = own.units[unit] ?? NEW;
    if (result) return result;
    const next = open ? { way: open } : nextFor(node, own.units[unit] ?? NEW, piece.clock.hour());
    if ('result' in next && tries.length) return keep({ ...next.result, stamp: `${run.id}.${own.round}` });
    servicesOf(host).budget.halting.throwIfAborted();
    if (shop.hasFailed && !open) return undefined;

    const without =
      open || tries.length ? undefined : ((await unneeded(piece, shop)) ?? (await cached(piece, shop, await keyNow())));
    if (without) return keep(without);
    if ('result' in next) return keep(next.result);
    if (!open) await host.record(began({ unit, way: next.way }));
    const attempt = attemptAt(piece, next.way, tries);
    const action = attempt.work.action ? await tryAction(attempt, shop) : undefined;
    first = open || tries.length ? undefined : action?.record;
    const outcome = action?.outcome ?? (open ? INTERRUPTED : await tryCommand(attempt, shop));
    await host.record(tried({ unit, label, outcome }));
  }
}

function attemptAt(piece: Piece, way: Way, earlier: Unit['tries']): Attempt {
  const { variants, work: plain } = piece.node;
  const work = Object.entries(variants).find(([name]) => name === way.fallback)?.[1] ?? plain;
  const timeoutMs = Math.min(work.timeout ? milliseconds(work.timeout) : Infinity, piece.clock.timeFor(way));
  return { piece, way, work, earlier, timeoutMs };
}

/** A condition says no with exit 1. Any other failure is a fault in it, which must not pass for a no. */
async function unneeded(piece: Piece, shop: Shop): Promise<Result | undefined> {
  const { when } = piece.node;
  const ran = when && 'command' in when ? await runFor(piece, shop, when.command) : undefined;
  if (!ran || succeeded(ran.end)) return undefined;
  return ran.end.how === 'exited' && ran.end.code === 1
    ? { status: 'not needed', opened: [] }
    : { status: 'failed', opened: [], gap: `its "when" could not be run (${complaintOf(ran)})`, isForbidden: true };
}

/** What a check rests on is not known, so it must pass again. */
async function cached(piece: Piece, shop: Shop, key: string): Promise<Result | undefined> {
  const { isCached, work } = piece.node;
  const kept = isCached && !shop.settings.fresh ? shop.cache.get(key) : undefined;
  if (!kept || !(await isUnchanged(kept.footprint, shop.host))) return undefined;
  const ref = await store(shop.host.outputs, kept.value);
  if (work.verify && (await checkOutput(piece, shop, work.verify, ref))) return undefined;
  return { status: 'cached', ref, opened: kept.opened, stamp: kept.stamp };
}
