import { join, relative } from 'node:path';
import { rootOf } from '../../../../src/core/children.ts';
import { message, type NewEvent, notice } from '../../../../src/core/events.ts';
import type { Feature } from '../../../../src/core/feature.ts';
import type { RunHeader, RunReader } from '../../../../src/core/journal.ts';
import type { RunState } from '../../../../src/core/state.ts';
import type { Engine } from '../../../../src/engine.ts';
import type { Env } from '../../../../src/models/providers.ts';
import type { AssignedRun } from '../../../../src/runtime/assigned-run.ts';
import type { AppContext, ParentLink } from '../../../../src/runtime/contracts.ts';
import { isolatedBudget } from '../../../../src/runtime/isolated-budget.ts';
import { createTreeCoordinator, directionsIn, withBudgetScope } from '../../../../src/runtime/tree-budget.ts';
import type { RunSettings } from '../../../../src/settings/settings.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import type { Cluster } from '../cluster.ts';
import { purseOf } from './budget.ts';
import { askingParent, createChildStarter, type Member } from './child-runs.ts';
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
  models(settings: RunSettings): ReturnType<Engine['modelsFor']>;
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
    tree: shared,
    timeoutMs,
    // Two workers of one machine may both have a run, one of them no longer by right. Nobody else changes its files.
    owner: { name: `${lease.id}_on_${process.pid}`, isAlone: true, travels: true, diedAt: Infinity },
    sandbox: { ...around, hidden, sandbox: hasSandbox && around.sandbox ? {} : undefined },
    askParent: askingParent(member, shared.halting),
  };
}

export async function launch(
  app: AppContext,
  header: RunHeader,
  member: Member,
  parentLink: ParentLink,
  { log, models }: Post,
  opening: AssignedRun['opening'],
): ReturnType<Engine['drive']> {
  const { cluster, lease, writer, orders } = member;
  const openModel = await models(orders.treeSettings as RunSettings);
  const run: AssignedRun = {
    header,
    writer,
    parentLink,
    opening,
    isolation: orders.trial?.apart,
    features: [conflictsOf(writer)],
    secrets: cluster.config.secrets.values.map((value) => ['cluster', value]),
    model: async (id) => throttled(await openModel(id), cluster, lease),
    startChild: createChildStarter(member),
  };
  return cluster.host.drive(app, run, log);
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
  state: Readonly<RunState>,
  { folders }: Travelling,
  leftOut: string[],
  { isFresh, hasMoved }: Record<'isFresh' | 'hasMoved', boolean>,
): NewEvent[] {
  const { settings, features, model, folder, readsMessages, answer } = state;
  const gone = [...new Set(leftOut)]
    .map((path) => join(folders.tree, path))
    .filter((path) => isInside(folder, path) && !statOf(path))
    .map((path) => relative(folder, path));
  const text = [hasMoved && words.MOVED, gone.length > 0 && words.missing(gone)].filter(Boolean).join('\n');
  const resumed: NewEvent[] = isFresh ? [] : [{ type: 'run.resumed', settings, features, model }];
  const told = readsMessages && answer === undefined ? message('cluster', text) : notice(text);
  return [...resumed, ...(text ? [told] : [])];
}
