import { join, relative } from 'node:path';
import type { Cluster } from '../cluster.ts';
import {
  type AppContext,
  createReducers,
  createTreeCoordinator,
  directionsIn,
  type Env,
  type Feature,
  featuresWith,
  firstSettingsOf,
  isInside,
  isolatedBudget,
  isolatedExtensions,
  loadExtensions,
  loadState,
  message,
  type modelsFor,
  type NewEvent,
  notice,
  type ParentLink,
  type RunHeader,
  type RunReader,
  type RunSettings,
  type RunState,
  rootOf,
  secretsOf,
  setGoing,
  statOf,
  version,
  withBudgetScope,
  withModule,
  withTelemetry,
} from '../kit.ts';
import { purseOf } from './budget.ts';
import { askingParent, type Member } from './child-runs.ts';
import * as words from './prompts.ts';
import type { Travelling } from './syncing-writer.ts';
import { throttled } from './throttle.ts';
import type { Trees } from './trees.ts';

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
  models(settings: RunSettings): ReturnType<typeof modelsFor>;
  log(text: string): void;
}

export function tiesOf(member: Member, { hasSandbox }: Post): ParentLink {
  const { cluster, journal, lease, orders } = member;
  const { around = { shown: [] }, trial, budgetScope, timeoutMs } = orders;
  const tree = rootOf(lease.id);
  let top: Promise<RunReader | undefined> | undefined;
  async function directions(): Promise<string[]> {
    top ??= orders.isProgram ? journal.find(tree).then((header) => header && journal.open(header)) : undefined;
    return directionsIn((await (await top)?.inbox(0)) ?? []);
  }
  const whole = createTreeCoordinator(purseOf(cluster.postgres, tree, lease), directions);
  const outer = budgetScope
    ? withBudgetScope(whole, purseOf(cluster.postgres, budgetScope.id, lease), budgetScope)
    : whole;
  const shared = trial ? isolatedBudget(outer, purseOf(cluster.postgres, trial.id, lease), trial.apart) : outer;
  const hidden = [...new Set([...(around.hidden ?? []), ...cluster.config.secrets.files])];
  return {
    shared,
    timeoutMs,
    // Two workers of one machine may both have a run, one of them no longer by right. Nobody else changes its files.
    owner: { name: `${lease.id}_on_${process.pid}`, isAlone: true, travels: true, diedAt: Infinity },
    around: { ...around, hidden, sandbox: hasSandbox && around.sandbox ? {} : undefined },
    askParent: askingParent(member, shared.halting),
  };
}

export async function launch(
  app: AppContext,
  header: RunHeader,
  { cluster, lease, writer, orders }: Member,
  parentLink: ParentLink,
  { log, models }: Post,
  news: (state: RunState) => NewEvent[],
): ReturnType<typeof withTelemetry> {
  const usual = orders.trial ? isolatedExtensions(app, orders.trial.apart) : await loadExtensions(app);
  const tuned = await withModule(app, usual, await firstSettingsOf(app, header));
  const extensions = { ...tuned, features: [...tuned.features, conflictsOf(writer)] };
  const features = featuresWith({}, extensions);
  const state = await loadState(writer, createReducers(features, version));
  const ours = cluster.config.secrets.values.map((value): [string, string] => ['cluster', value]);
  app.masker.learn(header.folder, [...extensions.servers.flatMap(secretsOf), ...ours]);
  const open = await models(orders.treeSettings as RunSettings);
  await open(state.model);
  const model: typeof open = async (name) => throttled(await open(name), cluster, lease);

  const prepared = { header, writer, features, state, opening: news(state) };
  const around = { ...parentLink.around, shown: [...parentLink.around.shown, ...extensions.folders] };
  const going: Parameters<typeof withTelemetry>[0] = async ({ listener }) => ({
    header,
    ...(await setGoing(prepared, { app, extensions, model, listener }, { ...parentLink, around })),
  });
  return withTelemetry(going, { app, settings: [] }, log);
}

/** It has no state, so a client that lacks it folds the run alike. */
const conflictsOf = (writer: Travelling): Feature => ({
  name: 'cluster',
  beforeModel() {
    const paths = writer.takeConflicts().map((path) => join(writer.folders.tree, path));
    return {
      events: paths.length ? [message('cluster', words.conflicts(paths)), notice(words.conflicts(paths))] : [],
    };
  },
});

export function newsOf(
  state: RunState,
  { folders }: Travelling,
  leftOut: string[],
  { isFresh, hasMoved }: Record<'isFresh' | 'hasMoved', boolean>,
): NewEvent[] {
  const { settings, features, model, folder, program, answer } = state;
  const gone = [...new Set(leftOut)]
    .map((path) => join(folders.tree, path))
    .filter((path) => isInside(folder, path) && !statOf(path))
    .map((path) => relative(folder, path));
  const text = [hasMoved && words.MOVED, gone.length > 0 && words.missing(gone)].filter(Boolean).join('\n');
  const resumed: NewEvent[] = isFresh ? [] : [{ type: 'run.resumed', settings, features, model }];
  const told = !program && answer === undefined ? message('cluster', text) : notice(text);
  return [...resumed, ...(text ? [told] : [])];
}
