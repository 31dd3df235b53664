// The driver of `longrein graph`: works through a declared graph of actions and commands.
import { defineDriver } from '../../core/driver.ts';
import { oneLine, pluralize } from '../../util/text.ts';
import { features, settings } from '../settings.ts';
import { formatConstraints } from './graph.ts';
import * as state from './state.ts';

const MAX_REPORT_LIST_LINES = 20;

/** The number of a node's work items with each status. */
type StatusCounts = Record<string, number>;

export const graph = defineDriver<state.GraphState, typeof settings>({
  name: 'graph',
  settings,
  features,
  messages: 'children',
  events: [
    state.defined,
    state.attemptStarted,
    state.attemptFinished,
    state.followUpRequested,
    state.workItemSettled,
    state.nodeFinished,
    state.answerReviewed,
  ],
  initial: state.initial,
  reduce: state.reduce,
  work: async (context) => (await import('./drive.ts')).drive(context),

  report({ graph, nodes: summaries, review, units }) {
    if (!graph) return undefined;
    const nodes = graph.nodes.map(({ id, after }) => ({ id, after, summary: summaries[`/${id}`] }));
    const gaps = nodes.flatMap(({ summary }) => summary?.gaps ?? []);
    const judged: state.ConstraintVerdict[] = review?.verdicts ?? graph.judged.map((constraint) => ({ constraint }));
    const enforced = formatConstraints(graph.enforced);

    const lines = [
      ...limitLines(nodes.map(({ id, summary }) => `${id}: ${summary ? state.formatCounts(summary) : 'not finished'}`)),
      ...limitLines(gaps.map((gap) => `Gap: ${oneLine(gap, 300)}`)),
    ];
    if (enforced.length) lines.push(`Enforced: ${enforced.join(', ')}`);
    if (review && graph.enforced.require_sources)
      lines.push(`The answer cites ${pluralize(review.cited, 'opened source')}.`);
    lines.push(...judged.map(formatVerdict));

    const countsByNode = countWorkItems(units);
    const progress = nodes.map(({ id, after, summary }) => ({
      id,
      after,
      ...nodeProgress(summary, countsByNode.get(id)),
    }));
    return { label: 'Graph', text: lines.join('\n'), value: { nodes: progress, gaps, enforced, judged } };
  },
});

function limitLines(lines: string[]): string[] {
  const omitted = lines.length - MAX_REPORT_LIST_LINES;
  if (omitted <= 0) return lines;
  return [...lines.slice(0, MAX_REPORT_LIST_LINES), `and ${omitted} more, which "longrein show --json" lists`];
}

function formatVerdict({ constraint, isMet, why }: state.ConstraintVerdict): string {
  if (isMet === undefined) return `Not judged: ${oneLine(constraint, 100)}`;
  const reason = why ? ` (${why})` : '';
  return oneLine(`Judged by a model as ${isMet ? 'met' : 'NOT met'}: ${constraint}${reason}`, 300);
}

/** Returns the counts by node id, for the nodes that have started a work item. */
function countWorkItems(workItems: state.GraphState['units']): Map<string, StatusCounts> {
  const countsByNode = new Map<string, StatusCounts>();
  for (const [key, { result }] of Object.entries(workItems)) {
    const id = state.nodeIdOf(key);
    const status = result?.status ?? 'running';
    const counts = countsByNode.get(id) ?? {};
    counts[status] = (counts[status] ?? 0) + 1;
    countsByNode.set(id, counts);
  }
  return countsByNode;
}

/** A node with a running work item counts as running even if it already has a summary. */
function nodeProgress(
  summary: state.NodeSummary | undefined,
  counts: StatusCounts | undefined,
): { status: string; items: StatusCounts } {
  if (counts && (counts.running || !summary)) return { status: 'running', items: counts };
  if (!summary) return { status: 'waiting', items: {} };
  if (summary.isFailed) return { status: 'failed', items: summary.counts };
  if (Object.keys(summary.counts).join() === 'not needed') return { status: 'not needed', items: summary.counts };
  return { status: summary.gaps.length ? 'gaps' : 'done', items: summary.counts };
}
