// Shares `max_duration` out, so that early nodes cannot use up the time of the last ones.
import { milliseconds } from '../../util/duration.ts';
import { type Hour, lighterWayOf } from './fallback.ts';
import type { Graph, Node } from './graph.ts';
import type { GraphDriverContext, Way } from './state.ts';

/** Of the whole time, for each node on the longest path after a node. */
const RESERVE = 0.15;
const MOST_RESERVED = 0.6;
/** Of a node's time, what passes before it takes its lighter way. */
const UNTIL_LATE = 0.7;

export interface Clock {
  hour(): Hour;
  /** In milliseconds. */
  left(): number;
  timeFor(way: Way): number;
}

/** A node's clock starts when its inputs are ready. */
export function clocksFor({ nodes, enforced }: Graph, { run, own }: GraphDriverContext): (node: Node) => Clock {
  const whole = enforced.max_duration ? milliseconds(enforced.max_duration) : Infinity;
  const origin = performance.now() - (run.elapsed - own.since);
  const now = (): number => performance.now() - origin;
  const later = new Map<string, number>();
  for (const { id, after } of nodes.toReversed())
    for (const each of after) later.set(each, Math.max(later.get(each) ?? 0, (later.get(id) ?? 0) + 1));
  const levels = Math.max(1, ...later.values());
  const reserve = Math.min(RESERVE, MOST_RESERVED / levels);

  return (node) => {
    const end = whole * (1 - reserve * (later.get(node.id) ?? 0));
    const late = now() + (end - now()) * UNTIL_LATE;
    return {
      left: () => end - now(),
      hour: () => (now() >= end ? 'over' : now() >= late ? 'late' : 'early'),
      // A timer may fire a moment early, and the try must not end while its hour still lasts.
      timeFor: ({ fallback }) =>
        Math.max(0, (lighterWayOf(node) && !fallback && now() < late ? late : end) - now()) + 5,
    };
  };
}
