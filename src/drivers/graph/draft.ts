// Having a model draft the nodes of a graph that has only a goal.
import { type Halt, stop } from '../../core/feature.ts';
import { isObject, jsonIn } from '../../util/json.ts';
import type { Graph, Node } from './graph.ts';
import { nodesFrom } from './nodes.ts';
import * as prompts from './prompts.ts';
import { defined, type GraphDriverContext } from './state.ts';

export async function draft({ own, host }: GraphDriverContext): Promise<Graph | Halt> {
  const graph = own.graph as Graph;
  const child = await host.tree.run({
    key: `draft ${own.round}`,
    task: prompts.drafting(graph),
    terms: { label: 'draft the nodes', isJudged: true },
    settings: { permission: 'read-only' },
    async onRequest({ answer }) {
      const { faults } = await nodesIn(String(answer));
      return faults.length ? prompts.sentBack(faults.slice(0, 10).join(' ').replace(/\.$/, '')) : null;
    },
  });
  if (child.outcome !== 'done') return stop('draft-failed', `No nodes could be drafted. ${child.reason}`);
  const drafted = { ...graph, nodes: (await nodesIn(child.answer)).nodes };
  await host.record(defined(drafted));
  return drafted;
}

async function nodesIn(answer: string): Promise<{ nodes: Node[]; faults: string[] }> {
  const value = jsonIn(answer);
  const faults: string[] = [];
  const nodes = await nodesFrom(isObject(value) ? value : { nodes: value }, {
    place: (path) => path.join('.'),
    complain: (path, fault) => void faults.push(`${path.join('.')}: ${fault}`),
  });
  if (!nodes.length && !faults.length) faults.push('the answer has no nodes.');
  // The commands in a user's file need no permission, and those of a model do. Nor may it choose what is paid for.
  for (const { id, work, variants, when } of nodes) {
    const goesTooFar = [work, ...Object.values(variants)].some(({ run, verify, model }) => run || verify || model);
    if (goesTooFar || (when && 'command' in when))
      faults.push(`${id}: a drafted node has an action, and names no command and no model.`);
  }
  return { nodes, faults };
}
