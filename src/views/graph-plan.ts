// What a graph would do, as text and as a Mermaid diagram.

import { DEFAULT_CONCURRENCY, formatConstraints, type GraphNode, type TaskGraph } from '../drivers/graph/graph.ts';
import { formatTable, oneLine } from '../util/text.ts';

export function formatGraphPlan(graph: TaskGraph): string {
  const { goal, enforced, judged, nodes } = graph;
  const head = formatTable([
    ['Goal', oneLine(goal, 300)],
    ['Enforced', formatConstraints({ concurrency: DEFAULT_CONCURRENCY, ...enforced }).join(', ')],
    ['Judged', judged.map((each) => oneLine(each, 100)).join('; ') || 'nothing'],
  ]);
  if (!nodes.length) return `${head}\n\nThere are no nodes: a model will draft them.`;
  return [head, formatTable(nodes.flatMap(nodeRows)), `\`\`\`mermaid\n${formatMermaid(graph)}\n\`\`\``].join('\n\n');
}

function nodeRows({ id, work, after, foreach, when, fallback }: GraphNode): string[][] {
  const details: string[] = [];
  if (after.length) details.push(`after ${after.join(', ')}`);
  if (foreach) details.push(`for each item from ${foreach}`);
  if (when) details.push(`when ${oneLine('node' in when ? when.node : when.command, 60)}`);
  for (const [trigger, name] of Object.entries(fallback)) details.push(`${trigger}: ${oneLine(name, 40)}`);
  const what = oneLine(work.run ? `run: ${work.run}` : `action: ${work.action}`, 100);
  return [[id, what], ...(details.length ? [['', details.join('; ')]] : [])];
}

/** Nodes are identified by number, since an id such as `end` is a Mermaid keyword. */
function formatMermaid({ nodes }: TaskGraph): string {
  const numbers = new Map(nodes.map(({ id }, index) => [id, `n${index + 1}`]));
  const lines = nodes.flatMap(({ id, foreach, after, inputs }) => [
    `${numbers.get(id)}${foreach ? `[["${id}"]]` : `["${id}"]`}`,
    ...after.map((each) => `${numbers.get(each)} ${inputs.includes(each) ? '-->' : '-.->'} ${numbers.get(id)}`),
  ]);
  return ['flowchart TD', ...lines].join('\n  ');
}
