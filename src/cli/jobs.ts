// `project` and `graph`.
import { DEFAULT_MAX_COST } from '../core/budget.ts';
import type { JsonObject } from '../core/json.ts';
import type { Graph } from '../jobs/graph/graph.ts';
import { readGraph } from '../jobs/graph/read.ts';
import { defined } from '../jobs/graph/state.ts';
import { featuresWith, toolsOf } from '../runtime/features.ts';
import { installedAt } from '../runtime/installed.ts';
import { startRun } from '../runtime/launch.ts';
import { siteOf } from '../runtime/runs.ts';
import type { RunSettings } from '../runtime/settings.ts';
import { makeRepository } from '../runtime/worktree.ts';
import { planOf } from '../views/graph-plan.ts';
import { follow, readStdin } from './drive.ts';
import type { Flags } from './flags.ts';
import { print, printJson } from './output.ts';

export async function projectCommand(goal: string, flags: Flags): Promise<void> {
  const site = siteOf({});
  const text = goal === '-' ? await readStdin() : goal;
  await follow(flags, site, (options) =>
    startRun(text, options, { name: 'project', prepare: (settings) => makeRepository(site, settings) }),
  );
}

export async function graphCommand(file: string, flags: Flags): Promise<void> {
  const site = siteOf({});
  const installed = await installedAt(site, { trust: flags.trust, withCode: !flags.dryRun });
  const tools = [...toolsOf(featuresWith({}, installed)), ...installed.tools].map(({ name }) => name);
  const graph = await readGraph(file, tools);
  if (flags.dryRun) return flags.json ? printJson(graph) : print(planOf(graph));

  const program = {
    name: 'graph',
    events: [defined(graph)],
    limits: (settings: RunSettings) => limited(settings, graph),
  };
  await follow(flags, site, (options) => startRun(graph.goal, options, program));
}

/** A graph's file comes with its folder, so it can lower a limit and never raise one, whether the user's or the default. */
function limited({ maxCost }: RunSettings, { enforced: { max_cost } }: Graph): JsonObject {
  return { maxCost: max_cost ? Math.min(max_cost, maxCost ?? DEFAULT_MAX_COST) : maxCost };
}
