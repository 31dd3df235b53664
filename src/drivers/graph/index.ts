// `longrein graph`: works through a declared graph of actions and commands.
import { defineDriver } from '../../core/driver.ts';
import { count, oneLine } from '../../util/text.ts';
import { features, settings } from '../settings.ts';
import { inWords } from './graph.ts';
import * as state from './state.ts';

const MOST_SHOWN = 20;

const some = (lines: string[]): string[] =>
  lines.length > MOST_SHOWN
    ? [...lines.slice(0, MOST_SHOWN), `and ${lines.length - MOST_SHOWN} more, which "longrein show --json" lists`]
    : lines;

function itemsSoFar(units: state.GraphState['units']): Map<string, Record<string, number>> {
  const nodes = new Map<string, Record<string, number>>();
  for (const [key, { result }] of Object.entries(units)) {
    const [id, status] = [state.nodeOf(key), result?.status ?? 'running'];
    nodes.set(id, { ...nodes.get(id), [status]: (nodes.get(id)?.[status] ?? 0) + 1 });
  }
  return nodes;
}

export const graph = defineDriver<state.GraphState, typeof settings>({
  name: 'graph',
  settings,
  features,
  messages: 'children',
  events: [state.defined, state.began, state.tried, state.followed, state.settled, state.finished, state.reviewed],
  initial: state.initial,
  reduce: state.reduce,
  work: async (context) => (await import('./drive.ts')).drive(context),

  report({ graph, nodes: summaries, review, units }) {
    if (!graph) return undefined;
    const nodes = graph.nodes.map(({ id, after }) => ({ id, after, summary: summaries[`/${id}`] }));
    const gaps = nodes.flatMap(({ summary }) => summary?.gaps ?? []);
    const judged: state.Verdict[] = review?.verdicts ?? graph.judged.map((constraint) => ({ constraint }));
    const enforced = inWords(graph.enforced);
    const lines = [
      ...some(nodes.map(({ id, summary }) => `${id}: ${summary ? state.countsOf(summary) : 'not finished'}`)),
      ...some(gaps.map((gap) => `Gap: ${oneLine(gap, 300)}`)),
      ...(enforced.length ? [`Enforced: ${enforced.join(', ')}`] : []),
      ...(review && graph.enforced.require_sources
        ? [`The answer cites ${count(review.cited, 'opened source')}.`]
        : []),
      ...judged.map(({ constraint, isMet, why }) =>
        isMet === undefined
          ? `Not judged: ${oneLine(constraint, 100)}`
          : oneLine(`Judged by a model as ${isMet ? 'met' : 'NOT met'}: ${constraint}${why ? ` (${why})` : ''}`, 300),
      ),
    ];
    const sofar = itemsSoFar(units);
    const standings = nodes.map(({ id, after, summary }) => {
      const items = sofar.get(id)?.running || !summary ? (sofar.get(id) ?? {}) : summary.counts;
      const status =
        items.running || (!summary && sofar.has(id))
          ? 'running'
          : !summary
            ? 'waiting'
            : summary.isFailed
              ? 'failed'
              : summary.gaps.length
                ? 'gaps'
                : 'done';
      return { id, after, status, items };
    });
    const value = { nodes: standings, gaps, enforced, judged };
    return { label: 'Graph', text: lines.join('\n'), value };
  },
});
