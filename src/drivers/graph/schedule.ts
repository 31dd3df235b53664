// Schedules a graph's nodes: each starts as soon as the nodes that it waits for have finished.
import pLimit from 'p-limit';
import { awaitAll } from '../../core/children.ts';
import type { GraphContext } from './context.ts';
import { planDeadlines } from './deadline.ts';
import { DEFAULT_CONCURRENCY, type GraphNode } from './graph.ts';
import { runNode } from './run-node.ts';
import type { NodeOutput } from './work-item.ts';

/** Returns the outputs of the nodes that ran, in the graph's order. */
export async function runNodes(context: GraphContext): Promise<NodeOutput[]> {
  const { graph, settings } = context;
  const limit = pLimit(settings.concurrency ?? graph.enforced.concurrency ?? DEFAULT_CONCURRENCY);
  const startDeadline = planDeadlines(graph, context);
  const withWorkspaceLock = createWorkspaceLock();
  /** By node id. A node that cannot run resolves to undefined. */
  const pending = new Map<string, Promise<NodeOutput | undefined>>();

  async function runWhenReady(node: GraphNode): Promise<NodeOutput | undefined> {
    const dependencies = await Promise.all(node.after.map((id) => pending.get(id)));
    const upstream = new Map<string, NodeOutput>();
    for (const output of dependencies) {
      if (output && mayBuildOn(output, node)) upstream.set(output.node.id, output);
    }
    if (upstream.size < dependencies.length) {
      // If every dependency ran, this node is the first on its path that is blocked.
      if (dependencies.every((output) => output !== undefined)) context.hasFailed = true;
      return undefined;
    }
    const output = await withWorkspaceLock(node, () => runNode(node, upstream, context, limit, startDeadline(node)));
    if (output.isFailed) context.hasFailed = true;
    return output;
  }

  for (const node of graph.nodes) {
    const output = runWhenReady(node);
    // An exception also keeps further attempts from starting. `allOf` rethrows it.
    output.catch(() => {
      context.hasFailed = true;
    });
    pending.set(node.id, output);
  }
  const outputs = await awaitAll([...pending.values()]);
  return outputs.filter((output) => output !== undefined);
}

/**
 * An action is told about gaps and can work around them. A command would act as if nothing were missing, so it runs
 * after a forbidden gap only if its input is a foreach, where a gap just means fewer items.
 */
function mayBuildOn(dependency: NodeOutput, { work, inputs }: GraphNode): boolean {
  if (dependency.isFailed) return false;
  if (!dependency.forbiddenGap || work.action) return true;
  return Boolean(dependency.node.foreach) && inputs.includes(dependency.node.id);
}

/**
 * A readers-writer lock on the workspace. An action with a check runs alone, because whatever other nodes changed
 * meanwhile would be judged as its work. All other nodes run together.
 */
function createWorkspaceLock(): <T>(node: GraphNode, work: () => Promise<T>) => Promise<T> {
  let lastExclusive: Promise<unknown> = Promise.resolve();
  let sharedSince: Promise<unknown>[] = [];
  return (node, work) => {
    if (node.work.action && node.work.verify) {
      const exclusive = Promise.allSettled([lastExclusive, ...sharedSince]).then(work);
      lastExclusive = exclusive;
      sharedSince = [];
      return exclusive;
    }
    const shared = Promise.allSettled([lastExclusive]).then(work);
    sharedSince.push(shared);
    return shared;
  };
}
