// Has a model draft the nodes of a graph that has only a goal.
import { type Halt, stop } from '../../core/feature.ts';
import { extractJson, isObject } from '../../util/json.ts';
import type { GraphNode, TaskGraph } from './graph.ts';
import { parseNodes } from './parse-nodes.ts';
import * as prompts from './prompts.ts';
import { defined, type GraphDriverContext } from './state.ts';

export async function draftNodes({ own, host }: GraphDriverContext): Promise<TaskGraph | Halt> {
  const { graph } = own;
  if (!graph) throw new Error('The run has no graph on record.');
  const child = await host.tree.run({
    key: `draft ${own.round}`,
    task: prompts.draftTask(graph),
    terms: { label: 'draft the nodes', isJudged: true },
    settings: { permission: 'read-only' },
    async onRequest({ answer }) {
      const { faults } = await parseDraft(String(answer));
      return faults.length ? prompts.notAccepted(faults.slice(0, 10).join(' ').replace(/\.$/, '')) : null;
    },
  });
  if (child.outcome !== 'done') return stop('draft-failed', `No nodes could be drafted. ${child.reason}`);
  const drafted = { ...graph, nodes: (await parseDraft(child.answer)).nodes };
  await host.record(defined(drafted));
  return drafted;
}

async function parseDraft(answer: string): Promise<{ nodes: GraphNode[]; faults: string[] }> {
  const value = extractJson(answer);
  const faults: string[] = [];
  const nodes = await parseNodes(isObject(value) ? value : { nodes: value }, {
    locate: (path) => path.join('.'),
    reportIssue(path, fault) {
      faults.push(`${path.join('.')}: ${fault}`);
    },
  });
  if (!nodes.length && !faults.length) faults.push('the answer has no nodes.');
  // A graph's commands run without a permission check, so a model may not write any. Nor may it choose which model the
  // user pays for.
  for (const { id, work, variants, when } of nodes) {
    const namesCommandOrModel = [work, ...Object.values(variants)].some(
      ({ run, verify, model }) => run || verify || model,
    );
    if (namesCommandOrModel || (when && 'command' in when))
      faults.push(`${id}: a drafted node has an action, and names no command and no model.`);
  }
  return { nodes, faults };
}
