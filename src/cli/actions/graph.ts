// `graph`: reads a graph's file, and starts a run with the graph driver or prints its plan.

import { DEFAULT_MAX_COST } from '../../core/budget.ts';
import type { TaskGraph } from '../../drivers/graph/graph.ts';
import { readGraph } from '../../drivers/graph/read.ts';
import { defined } from '../../drivers/graph/state.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { openFeatures, toolsOf } from '../../runtime/features.ts';
import { startRun } from '../../runtime/launch.ts';
import type { RunSettings } from '../../settings/settings.ts';
import type { JsonObject } from '../../util/json.ts';
import { formatGraphPlan } from '../../views/graph-plan.ts';
import type { Flags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun } from '../open-app.ts';
import { print, printJson } from '../output.ts';

export async function graphCommand(file: string, flags: Flags): Promise<void> {
  const app = await openAppForNewRun(flags);
  const extensions = await loadExtensions(app, { trust: flags.trust, withCode: !flags.dryRun });
  const tools = [...toolsOf(openFeatures(app.builtins, extensions)), ...extensions.tools].map(({ name }) => name);
  const graph = await readGraph(file, tools);
  if (flags.dryRun) return flags.json ? printJson(graph) : print(formatGraphPlan(graph));

  const input = {
    name: 'graph',
    events: [defined(graph)],
    limits: (settings: RunSettings) => applyGraphLimits(settings, graph),
  };
  await runInForeground(flags, app, (options) => startRun(graph.goal, options, input));
}

/**
 * A graph's file may come from an untrusted repository, so it can lower the user's or the default limit but never raise
 * it.
 */
function applyGraphLimits({ maxCost }: RunSettings, { enforced: { max_cost } }: TaskGraph): JsonObject {
  return { maxCost: max_cost ? Math.min(max_cost, maxCost ?? DEFAULT_MAX_COST) : maxCost };
}
