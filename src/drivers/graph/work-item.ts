// Splits a node into work items: one for each item of a foreach, and otherwise a single one.
import { isObject, type Json } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { GraphContext } from './context.ts';
import type { NodeDeadline } from './deadline.ts';
import { followsLastAction, type GraphNode, isLastAction, type NodeWork } from './graph.ts';
import type { AttemptVariant, FinishedAttempt } from './state.ts';
import { storeValue } from './values.ts';

export interface WorkItem {
  /** Names the work item in the journal. It contains `digest`, so changed inputs make a new work item. */
  key: string;
  /** A digest of the node's definition, its inputs and the item. */
  digest: string;
  label: string;
  node: GraphNode;
  /** The element of the foreach's list that this work item handles. */
  item?: Json;
  /** The node's inputs, without the list that `item` is from. */
  inputs: { name: string; ref: string }[];
  /** The ref of the stored list of what earlier nodes could not deliver. */
  gapsRef?: string;
  /** The output must be a list, because a foreach iterates over it or the node sets `min_items`. */
  isList: boolean;
  /** The minimum length of the output, if that is a list. */
  minItems?: number;
  deadline: NodeDeadline;
}

/** One attempt at a work item. */
export interface WorkItemAttempt {
  workItem: WorkItem;
  variant: AttemptVariant;
  /** The node's own work, or that of the fallback variant. */
  work: NodeWork;
  earlierAttempts: readonly FinishedAttempt[];
  timeoutMs: number;
}

/** What a finished node passes to the nodes after it. */
export interface NodeOutput {
  node: GraphNode;
  /** The ref of the stored output. */
  ref: string;
  /** The node's own gaps, and those of all the nodes before it. */
  gaps: string[];
  /** The first of the node's own gaps that no fallback allows. */
  forbiddenGap?: string;
  /** No later node may build on a node that has failed. */
  isFailed: boolean;
  /** Changes whenever any of the node's work is really done again. */
  stamp: string;
}

/** `upstream` has the outputs of the nodes that `node` waits for, by their ids. */
export async function createWorkItems(
  node: GraphNode,
  items: (Json | undefined)[],
  upstream: Map<string, NodeOutput>,
  upstreamGaps: string[],
  context: GraphContext,
  deadline: NodeDeadline,
): Promise<WorkItem[]> {
  const { graph, host } = context;
  const { id, work, variants, when, foreach } = node;
  const inputs = node.inputs
    .filter((input) => input !== foreach)
    .flatMap((input) => upstream.get(input) ?? [])
    .map((output) => ({ name: output.node.output, ref: output.ref }));
  const gapsRef = upstreamGaps.length ? await storeValue(host.outputs, upstreamGaps.join('\n')) : undefined;
  const feedsForeach = !foreach && graph.nodes.some((each) => each.foreach === id);
  const isList = feedsForeach || (!foreach && node.minItems !== undefined);
  // The graph's `min_items` applies to the lists that a foreach iterates over, or to every list if it has no foreach.
  const isCounted = feedsForeach || !graph.nodes.some((each) => each.foreach);
  const graphMinItems = isCounted ? graph.enforced.min_items : undefined;
  const minItems = foreach ? undefined : (node.minItems ?? graphMinItems);

  // A dependency that is not an input has no output to compare, so its stamp shows whether it was done again.
  const stamps = node.after.filter((each) => !node.inputs.includes(each)).map((each) => upstream.get(each)?.stamp);
  const graphWide = graphWideInputsOf(node, context);
  const nodeDigest = digestOf(
    JSON.stringify([graph.name, id, work, variants, when, inputs, gapsRef, stamps, feedsForeach, minItems, graphWide]),
  );
  return items.map((item, index) => {
    const digest = digestOf(JSON.stringify([nodeDigest, item]));
    const label = item === undefined ? id : `${id}[${labelOf(item)}]`;
    return { key: `${id} ${index} ${digest}`, digest, label, node, item, inputs, gapsRef, isList, minItems, deadline };
  });
}

/** The parts of the whole graph that go into a node's digest, so that the node runs again when they change. */
function graphWideInputsOf(node: GraphNode, { graph, own }: GraphContext): unknown {
  const revision = own.revision && isLastAction(node, graph) ? own.revision : 0;
  if (node.work.action) return [graph.goal, graph.judged, graph.enforced.require_sources, revision];
  // A repeated action may give the same answer and leave different files, so the commands after it run again too.
  return revision && followsLastAction(node, graph) ? revision : undefined;
}

function labelOf(item: Json): string {
  const name = isObject(item) ? (item.name ?? item.id ?? item.title ?? item) : item;
  return oneLine(typeof name === 'string' ? name : JSON.stringify(name), 60);
}
