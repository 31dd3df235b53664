// Starting a claimed run's turn: its link to its parent, its models, and the events that open the turn.

import { join, relative } from 'node:path';
import { rootOf } from '../../../../src/core/children.ts';
import { message, type NewEvent, notice } from '../../../../src/core/events.ts';
import type { Feature } from '../../../../src/core/feature.ts';
import type { RunHeader, RunReader } from '../../../../src/core/journal.ts';
import type { RunState } from '../../../../src/core/state.ts';
import type { Engine } from '../../../../src/engine.ts';
import type { AssignedRun } from '../../../../src/runtime/assigned-run.ts';
import type { AppContext, ParentLink } from '../../../../src/runtime/contracts.ts';
import { isolatedBudget } from '../../../../src/runtime/isolated-budget.ts';
import { createTreeCoordinator, directionsIn, withBudgetScope } from '../../../../src/runtime/tree-budget.ts';
import type { RunSettings } from '../../../../src/settings/settings.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import { createSharedBudget } from './budget.ts';
import { type ClaimedRun, createChildStarter, createParentAsker } from './child-runs.ts';
import type { WorkerContext } from './context.ts';
import * as prompts from './prompts.ts';
import type { SyncingWriter } from './syncing-writer.ts';
import { withProviderLimits } from './throttle.ts';

export function createParentLink(claimed: ClaimedRun, { hasSandbox }: WorkerContext): ParentLink {
  const { cluster, journal, lease, spec } = claimed;
  const { around = { shown: [] }, trial, budgetScope, timeoutMs } = spec;
  const tree = rootOf(lease.id);
  let topReader: Promise<RunReader | undefined> | undefined;
  async function directions(): Promise<string[]> {
    if (!spec.isProgram) return [];
    topReader ??= journal.find(tree).then((header) => header && journal.open(header));
    const reader = await topReader;
    return reader ? directionsIn(await reader.inbox(0)) : [];
  }
  const treeBudget = createTreeCoordinator(createSharedBudget(cluster.postgres, tree, lease), directions);
  const scopedBudget = budgetScope
    ? withBudgetScope(treeBudget, createSharedBudget(cluster.postgres, budgetScope.id, lease), budgetScope)
    : treeBudget;
  const coordinator = trial
    ? isolatedBudget(scopedBudget, createSharedBudget(cluster.postgres, trial.id, lease), trial.apart)
    : scopedBudget;
  const hidden = [...new Set([...(around.hidden ?? []), ...cluster.config.secrets.files])];
  return {
    tree: coordinator,
    timeoutMs,
    // Two workers of one machine may both be driving a run, one with a stale lease, so the name includes the process
    // id. Nobody else changes the replica's files, so every change counts as the run's.
    owner: { name: `${lease.id}_on_${process.pid}`, isAlone: true, travels: true, diedAt: Infinity },
    sandbox: { ...around, hidden, sandbox: hasSandbox && around.sandbox ? {} : undefined },
    askParent: createParentAsker(claimed, coordinator.halting),
  };
}

export async function launchRun(
  app: AppContext,
  header: RunHeader,
  claimed: ClaimedRun,
  parentLink: ParentLink,
  { log, models }: WorkerContext,
  opening: AssignedRun['opening'],
): ReturnType<Engine['drive']> {
  const { cluster, lease, writer, spec } = claimed;
  const openModel = await models(spec.treeSettings as RunSettings);
  const run: AssignedRun = {
    header,
    writer,
    parentLink,
    opening,
    isolation: spec.trial?.apart,
    features: [createConflictsFeature(writer)],
    secrets: cluster.config.secrets.values.map((value) => ['cluster', value]),
    model: async (id) => withProviderLimits(await openModel(id), cluster, lease),
    startChild: createChildStarter(claimed),
  };
  return cluster.host.drive(app, run, log);
}

/**
 * Reports conflict files to the model and the user. It has no state, so a client without it computes the same run
 * state.
 */
const createConflictsFeature = (writer: SyncingWriter): Feature => ({
  name: 'cluster',
  beforeModel() {
    const paths = writer.takeConflicts().map((path) => join(writer.folders.tree, path));
    return {
      events: paths.length ? [message('cluster', prompts.conflicts(paths)), notice(prompts.conflicts(paths))] : [],
    };
  },
});

/** Says that the run is resumed, whether it has moved to another machine, and which of its files are missing here. */
export function openingEvents(
  state: Readonly<RunState>,
  { folders }: SyncingWriter,
  leftOut: string[],
  { isFresh, hasMoved }: Record<'isFresh' | 'hasMoved', boolean>,
): NewEvent[] {
  const { settings, features, model, folder, readsMessages, answer } = state;
  const missing = [...new Set(leftOut)]
    .map((path) => join(folders.tree, path))
    .filter((path) => isInside(folder, path) && !statOf(path))
    .map((path) => relative(folder, path));
  const lines: string[] = [];
  if (hasMoved) lines.push(prompts.MOVED);
  if (missing.length) lines.push(prompts.missing(missing));
  const text = lines.join('\n');
  const resumed: NewEvent[] = isFresh ? [] : [{ type: 'run.resumed', settings, features, model }];
  const announcement = readsMessages && answer === undefined ? message('cluster', text) : notice(text);
  return [...resumed, ...(text ? [announcement] : [])];
}
