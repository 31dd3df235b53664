// Runs the work items of one node, and combines their results into the node's output.
import pLimit, { type LimitFunction } from 'p-limit';
import { awaitAll } from '../../core/children.ts';
import type { Json } from '../../util/json.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { GraphContext } from './context.ts';
import type { NodeDeadline } from './deadline.ts';
import type { GraphNode } from './graph.ts';
import { runWorkItem } from './run-work-item.ts';
import { type NodeSummary, nodeFinished, type WorkItemResult } from './state.ts';
import { checkMinItems } from './validate-output.ts';
import { isEmptyValue, itemsOf, loadValue, storeValue } from './values.ts';
import { createWorkItems, type NodeOutput } from './work-item.ts';

const MAX_FOREACH_ITEMS = 100_000;

/**
 * `upstream` has the outputs of the nodes that `node` waits for. `graphLimit` is the whole graph's concurrency limit.
 */
export async function runNode(
  node: GraphNode,
  upstream: Map<string, NodeOutput>,
  context: GraphContext,
  graphLimit: LimitFunction,
  deadline: NodeDeadline,
): Promise<NodeOutput> {
  const { host, own } = context;
  const { when, foreach } = node;
  const loadOutput = (id: string): Json => loadValue(host.outputs, upstream.get(id)?.ref);
  const isNeeded = !(when && 'node' in when && isEmptyValue(loadOutput(when.node)));
  const items = foreach ? itemsOf(loadOutput(foreach)) : [undefined];
  const upstreamGaps = [...new Set([...upstream.values()].flatMap(({ gaps }) => gaps))];
  const isTooLong = items.length > MAX_FOREACH_ITEMS;
  const workItems =
    isNeeded && !isTooLong ? await createWorkItems(node, items, upstream, upstreamGaps, context, deadline) : [];

  // With a limit of its own, a long foreach takes turns with other nodes instead of queueing all its items before them.
  const nodeLimit = pLimit(graphLimit.concurrency);
  const results = await awaitAll(
    workItems.map((workItem) => nodeLimit(() => graphLimit(() => runWorkItem(workItem, context)))),
  );
  const settledResults = results.filter((result) => result !== undefined);
  const values = settledResults.flatMap(({ ref }) => (ref ? [loadValue(host.outputs, ref)] : []));
  const value = foreach && isNeeded ? values : (values[0] ?? '');

  const gaps: string[] = [];
  let forbiddenGap: string | undefined;
  const counts: NodeSummary['counts'] = isNeeded ? {} : { 'not needed': 1 };
  for (const [index, result] of results.entries()) {
    const status = result?.status ?? 'not run';
    counts[status] = (counts[status] ?? 0) + 1;
    if (!result?.gap) continue;
    const gap = `${workItems[index]?.label}: ${status === 'done' ? '' : `${status}: `}${result.gap}`;
    gaps.push(gap);
    if (result.isForbidden) forbiddenGap ??= gap;
  }

  let isFailed = results.some((result) => !result || result.status === 'failed');
  let problem: string | undefined;
  if (isTooLong) problem = `a foreach takes up to ${MAX_FOREACH_ITEMS} items`;
  else if (foreach && !isFailed) problem = findForeachProblem(node, value, settledResults, context);
  if (problem) {
    const gap = `${node.id}: ${problem}`;
    gaps.push(gap);
    const isTolerated = !isTooLong && values.length > 0 && node.fallback.on_missing_data === 'mark_incomplete';
    if (!isTolerated) {
      isFailed = true;
      forbiddenGap = gap;
    }
  }

  const summary = { node: node.id, counts, gaps, isFailed };
  if (JSON.stringify(summary) !== JSON.stringify(own.nodes[`/${node.id}`])) await host.record(nodeFinished(summary));
  return {
    node,
    ref: await storeValue(host.outputs, value),
    gaps: [...upstreamGaps, ...gaps],
    forbiddenGap,
    isFailed,
    stamp: digestOf(settledResults.map(({ stamp }) => stamp).join()),
  };
}

/** What is wrong with the output of a foreach as a whole, although none of its items failed. */
function findForeachProblem(
  node: GraphNode,
  value: Json,
  results: WorkItemResult[],
  { graph }: GraphContext,
): string | undefined {
  const shortfall = checkMinItems(value, { node, minItems: node.minItems ?? graph.enforced.min_items });
  if (shortfall) return shortfall.why;
  const isAllSkipped = results.length > 0 && results.every(({ status }) => status === 'skipped');
  return isAllSkipped ? 'every item was skipped' : undefined;
}
