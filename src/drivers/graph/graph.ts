// A validated task graph. These types are stored in the journal, so their field names must not change.
import type { JsonObject } from '../../util/json.ts';

/** What a node does: an `action` for a model, or a command to `run`. A variant may override any of these fields. */
export interface NodeWork {
  action?: string;
  run?: string;
  model?: string;
  tools?: string[];
  timeout?: string;
  verify?: string;
  schema?: JsonObject;
  prefetch?: string[];
}

export const FALLBACK_POLICIES = ['retry', 'retry_then_skip', 'skip', 'mark_incomplete', 'fail'];

/**
 * What to do for each kind of problem: one of `POLICIES`, the name of a variant, or an instruction for one more
 * attempt.
 */
export type NodeFallbacks = Partial<Record<'on_failure' | 'on_timeout' | 'on_missing_data', string>>;

export interface GraphNode {
  id: string;
  /** Where the node is defined, as FILE:LINE. */
  at: string;
  work: NodeWork;
  /** The ids of the nodes whose outputs it gets. */
  inputs: string[];
  /** The ids of all the nodes that it waits for: its inputs, and those that an edge or `when` names. */
  after: string[];
  output: string;
  /** The id of the input node whose items it iterates over. */
  foreach?: string;
  /** A node whose output must not be empty, or a command that must succeed. */
  when?: { node: string } | { command: string };
  fallback: NodeFallbacks;
  retries: number;
  variants: Record<string, NodeWork>;
  minItems?: number;
  isCached: boolean;
}

export interface EnforcedConstraints {
  concurrency?: number;
  max_duration?: string;
  max_cost?: number;
  min_items?: number;
  require_sources?: boolean;
}

export interface TaskGraph {
  name: string;
  goal: string;
  enforced: EnforcedConstraints;
  /** The constraints that are written as sentences, which a model judges. */
  judged: string[];
  /** In dependency order. A graph with only a goal has none until a model has drafted them. */
  nodes: GraphNode[];
}

export const DEFAULT_CONCURRENCY = 4;

export const formatConstraints = (enforced: EnforcedConstraints): string[] =>
  Object.entries(enforced).map(([name, value]) => `${name}: ${value}`);

/** The nodes that no other comes after. Their outputs are the answer. */
export function lastNodes({ nodes }: TaskGraph): GraphNode[] {
  const needed = new Set(nodes.flatMap(({ after }) => after));
  return nodes.filter(({ id }) => !needed.has(id));
}

/** Whether no action depends on `node`, directly or indirectly. Commands may still follow it. */
export function isLastAction(node: GraphNode, { nodes }: TaskGraph): boolean {
  const downstream = new Set([node.id]);
  for (const { id, after, work } of nodes) {
    if (!after.some((dependency) => downstream.has(dependency))) continue;
    if (work.action) return false;
    downstream.add(id);
  }
  return true;
}

/** Whether `node` depends, directly or indirectly, on one of the graph's last actions. */
export function followsLastAction(node: GraphNode, graph: TaskGraph): boolean {
  const downstream = new Set<string>();
  for (const each of graph.nodes) {
    const isLast = each.work.action && isLastAction(each, graph);
    if (isLast || each.after.some((id) => downstream.has(id))) downstream.add(each.id);
  }
  return node.after.some((id) => downstream.has(id));
}
