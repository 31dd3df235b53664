// Driving a run on a worker: take its lease, fetch its files, and resume it from the journal with the one loop there is.
import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Cluster } from '../cluster.ts';
import { endWithout, type Orders } from '../hand-over.ts';
import * as kit from '../kit.ts';
import {
  type Draft,
  type Ending,
  type Env,
  type Feature,
  type RunHeader,
  type RunReader,
  type RunSettings,
  type RunState,
  type Site,
  Stopped,
  type Ties,
  UsageError,
} from '../kit.ts';
import { postgresJournal } from '../postgres/journal.ts';
import { clearUp, DRAINED } from '../postgres/lease.ts';
import type { Sight } from '../postgres/watch.ts';
import type { Turn } from '../temporal/workflow.ts';
import { askingParent, childrenOf, type Member } from './family.ts';
import { purseOf } from './purse.ts';
import { throttled } from './throttle.ts';
import { type Travelling, travelling } from './travel.ts';
import { rootsOf, type Trees } from './trees.ts';
import * as words from './words.ts';

/** A run that brings down each worker that takes it is paused after this many. */
const MOST_STRIKES = 8;
const EVICTED: Ending = { outcome: 'interrupted', cause: 'evicted', reason: 'This worker has given the run up.' };

export interface Post {
  cluster: Cluster;
  trees: Trees;
  /** The data folder, and the environment with the providers' keys and without the cluster's credentials. */
  home: string;
  env: Env;
  hasSandbox: boolean;
  /** They fire when the worker is told to stop, and when it can wait no longer. */
  draining: AbortSignal;
  closing: AbortSignal;
  /** The models for a tree's settings. */
  models(settings: RunSettings): ReturnType<typeof kit.modelsFor>;
  log(text: string): void;
}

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
  const masker = kit.maskerFor(post.env);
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
    const scopes = [kit.rootOf(id), ...(orders.trial ? [orders.trial.id] : [])];
    const writer = await travelling(cluster, { writer: plain, roots, scopes, tenancy, letters: () => letters });
    when(evicted.signal, writer.seal);
    mkdirSync(header.folder, { recursive: true });
    const leaving = new AbortController();
    when(evicted.signal, () => leaving.abort(evicted.signal.reason));
    const member: Member = { cluster, journal, lease, writer, orders, leaving: leaving.signal };
    const site: Site = {
      folder: header.folder,
      env: post.env,
      home: post.home,
      masker,
      journal,
      remote: childrenOf(member),
    };
    const ties = tiesOf(member, post);
    when(halting.signal, () => ties.shared.halt(halting.signal.reason));
    when(post.draining, () => {
      ties.shared.halt(DRAINED);
      leaving.abort(new Stopped(DRAINED));
    });

    const run = await launch(site, header, member, ties, post, (state) => {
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
    if (!(error instanceof UsageError) || error instanceof kit.BusyError) throw error;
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

function tiesOf(member: Member, { hasSandbox }: Post): Ties {
  const { cluster, journal, lease, orders } = member;
  const { around = { shown: [] }, trial, timeoutMs } = orders;
  const tree = kit.rootOf(lease.id);
  let top: Promise<RunReader | undefined> | undefined;
  async function directions(): Promise<string[]> {
    top ??= orders.isProgram ? journal.find(tree).then((header) => header && journal.open(header)) : undefined;
    return kit.directionsIn((await (await top)?.inbox(0)) ?? []);
  }
  const outer = kit.sharedBy(purseOf(cluster.postgres, tree, lease), directions);
  const shared = trial ? kit.sharedApart(outer, purseOf(cluster.postgres, trial.id, lease), trial.apart) : outer;
  const hidden = [...new Set([...(around.hidden ?? []), ...cluster.config.secrets.files])];
  return {
    shared,
    timeoutMs,
    // Two workers of one machine may both have a run, one of them no longer by right. Nobody else changes its files.
    tenure: { name: `${lease.id}_on_${process.pid}`, isAlone: true, diedAt: Infinity },
    around: { ...around, hidden, sandbox: hasSandbox && around.sandbox ? {} : undefined },
    askParent: askingParent(member, shared.halting),
  };
}

async function launch(
  site: Site,
  header: RunHeader,
  { cluster, lease, writer, orders }: Member,
  ties: Ties,
  { log, models }: Post,
  news: (state: RunState) => Draft[],
): ReturnType<typeof kit.watched> {
  const usual = orders.trial ? kit.installedApart(site, orders.trial.apart) : await kit.installedAt(site);
  const withModule = await kit.withModule(site, usual, await kit.firstSettingsOf(site, header));
  const installed = { ...withModule, features: [...withModule.features, conflictsOf(writer)] };
  const features = kit.featuresWith({}, installed);
  const state = await kit.loadState(writer, kit.foldingOf(features, kit.version));
  const ours = cluster.config.secrets.values.map((value): [string, string] => ['cluster', value]);
  site.masker.learn(header.folder, [...installed.servers.flatMap(kit.secretsOf), ...ours]);
  const open = await models(orders.treeSettings as RunSettings);
  await open(state.model);
  const model: typeof open = async (name) => throttled(await open(name), cluster, lease);

  const prepared = { header, writer, features, state, opening: news(state) };
  const around = { ...ties.around, shown: [...ties.around.shown, ...installed.folders] };
  const going: Parameters<typeof kit.watched>[0] = async ({ listener }) => ({
    header,
    ...(await kit.setGoing(prepared, { site, installed, model, listener }, { ...ties, around })),
  });
  return kit.watched(going, { site, settings: [] }, log);
}

/** It has no state, so a client that lacks it folds the run alike. */
const conflictsOf = (writer: Travelling): Feature => ({
  name: 'cluster',
  beforeModel() {
    const paths = writer.takeConflicts().map((path) => join(writer.folders.tree, path));
    return {
      events: paths.length ? [kit.message('cluster', words.conflicts(paths)), kit.notice(words.conflicts(paths))] : [],
    };
  },
});

function newsOf(
  state: RunState,
  { folders }: Travelling,
  leftOut: string[],
  { isFresh, hasMoved }: Record<'isFresh' | 'hasMoved', boolean>,
): Draft[] {
  const { settings, features, model, folder, program, answer } = state;
  const gone = [...new Set(leftOut)]
    .map((path) => join(folders.tree, path))
    .filter((path) => kit.isInside(folder, path) && !kit.statOf(path))
    .map((path) => relative(folder, path));
  const text = [hasMoved && words.MOVED, gone.length > 0 && words.missing(gone)].filter(Boolean).join('\n');
  const resumed: Draft[] = isFresh ? [] : [{ type: 'run.resumed', settings, features, model }];
  const told = !program && answer === undefined ? kit.message('cluster', text) : kit.notice(text);
  return [...resumed, ...(text ? [told] : [])];
}
