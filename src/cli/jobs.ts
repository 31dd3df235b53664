// `project` and `graph`.
import { milliseconds } from '../core/duration.ts';
import { readGraph } from '../jobs/graph/read.ts';
import { defined } from '../jobs/graph/state.ts';
import { featuresWith, toolsOf } from '../runtime/features.ts';
import { installedAt } from '../runtime/installed.ts';
import { startRun } from '../runtime/launch.ts';
import { siteOf } from '../runtime/runs.ts';
import type { Given } from '../runtime/settings.ts';
import { makeRepository } from '../runtime/worktree.ts';
import { planOf } from '../views/graph-plan.ts';
import { follow, readStdin } from './drive.ts';
import type { Flags } from './flags.ts';
import { print, printJson } from './output.ts';

export async function projectCommand(goal: string, flags: Flags): Promise<void> {
  const site = siteOf({});
  const text = goal === '-' ? await readStdin() : goal;
  await follow(flags, (options) =>
    startRun(text, { ...options, site }, { name: 'project', prepare: (settings) => makeRepository(site, settings) }),
  );
}

export async function graphCommand(file: string, flags: Flags): Promise<void> {
  const site = siteOf({});
  const installed = await installedAt(site, { trust: flags.trust, withCode: !flags.dryRun });
  const tools = [...toolsOf(featuresWith({}, installed)), ...installed.tools].map(({ name }) => name);
  const graph = await readGraph(file, tools);
  if (flags.dryRun) return flags.json ? printJson(graph) : print(planOf(graph));

  // The limit on time stays behind max_duration, so that a long graph degrades rather than pauses.
  const { max_cost: maxCost, max_duration = '1s' } = graph.enforced;
  const seconds = Math.min(Math.ceil((milliseconds(max_duration) * 1.1) / 1000), milliseconds('24d') / 1000);
  const limits: Given[] = [
    { name: 'maxCost', value: maxCost, source: `${file}: max_cost` },
    { name: 'maxTime', value: seconds > 8 * 3600 ? `${seconds}s` : undefined, source: `${file}: max_duration` },
  ];
  const program = { name: 'graph', events: [defined(graph)] };
  await follow(flags, ({ settings, ...options }) =>
    startRun(graph.goal, { ...options, settings: [...limits, ...settings], site }, program),
  );
}
