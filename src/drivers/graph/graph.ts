// A task graph, once it has been read and found sound. It is stored in the journal as it stands here.
import type { JsonObject } from '../../util/json.ts';

/** What a variant of a node may change. */
export interface Work {
  action?: string;
  run?: string;
  model?: string;
  tools?: string[];
  timeout?: string;
  verify?: string;
  schema?: JsonObject;
  prefetch?: string[];
}

export const POLICIES = ['retry', 'retry_then_skip', 'skip', 'mark_incomplete', 'fail'];

/** Each is one of `POLICIES`, the name of a variant, or an instruction for one more try. */
export type Fallback = Partial<Record<'on_failure' | 'on_timeout' | 'on_missing_data', string>>;

export interface Node {
  id: string;
  /** FILE:LINE. */
  at: string;
  work: Work;
  /** The ids of the nodes whose outputs it gets. */
  inputs: string[];
  /** Those, and the ones that an edge or `when` puts before it. */
  after: string[];
  output: string;
  /** The input that it goes through. */
  foreach?: string;
  /** A node whose output must not be empty, or a command that must succeed. */
  when?: { node: string } | { command: string };
  fallback: Fallback;
  retries: number;
  variants: Record<string, Work>;
  minItems?: number;
  isCached: boolean;
}

export interface Constraints {
  concurrency?: number;
  max_duration?: string;
  max_cost?: number;
  min_items?: number;
  require_sources?: boolean;
}

export interface Graph {
  name: string;
  goal: string;
  enforced: Constraints;
  /** In words, for the models. */
  judged: string[];
  /** Each stands after those that it needs. None, until a model has drafted them. */
  nodes: Node[];
}

export const DEFAULT_CONCURRENCY = 4;

export const inWords = (enforced: Constraints): string[] =>
  Object.entries(enforced).map(([name, value]) => `${name}: ${value}`);

/** The nodes that no other comes after. Their outputs are the answer. */
export function lastNodes({ nodes }: Graph): Node[] {
  const needed = new Set(nodes.flatMap(({ after }) => after));
  return nodes.filter(({ id }) => !needed.has(id));
}

/** Whether only commands come after it. */
export function isLastAction(node: Node, { nodes }: Graph): boolean {
  const before = new Set([node.id]);
  const later = nodes.filter(({ id, after }) => after.some((each) => before.has(each)) && before.add(id));
  return !later.some(({ work }) => work.action);
}

/** Whether one of the last actions comes before it. */
export function followsLastAction(node: Node, graph: Graph): boolean {
  const later = new Set<string>();
  for (const each of graph.nodes)
    if ((each.work.action && isLastAction(each, graph)) || each.after.some((id) => later.has(id))) later.add(each.id);
  return node.after.some((id) => later.has(id));
}
