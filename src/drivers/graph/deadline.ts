// Divides `max_duration` among the nodes, so that early nodes cannot use up the time of the last ones.
import { parseDuration } from '../../util/duration.ts';
import { type DeadlinePhase, timeoutFallbackOf } from './fallback.ts';
import type { GraphNode, TaskGraph } from './graph.ts';
import type { AttemptVariant, GraphDriverContext } from './state.ts';

/** The share of `max_duration` that a node leaves for each node on the longest path after it. */
const RESERVE_PER_LEVEL = 0.15;
const MAX_RESERVED_SHARE = 0.6;
/** The share of a node's time after which it switches to its `on_timeout` fallback. */
const LATE_SHARE = 0.7;
/** A timer may fire a moment early, and an attempt must not time out before its phase has ended. */
const TIMER_SLACK_MS = 5;

export interface NodeDeadline {
  phase(): DeadlinePhase;
  remainingMs(): number;
  /** How long an attempt that starts now may take, in milliseconds. */
  timeoutFor(variant: AttemptVariant): number;
}

/** Returns a function that sets a node's deadline. Call it when the node's inputs are ready. */
export function planDeadlines(
  { nodes, enforced }: TaskGraph,
  { run, own }: GraphDriverContext,
): (node: GraphNode) => NodeDeadline {
  const totalMs = enforced.max_duration ? parseDuration(enforced.max_duration) : Infinity;
  const roundStart = performance.now() - (run.elapsed - own.roundStartMs);
  const now = (): number => performance.now() - roundStart;
  /** The number of nodes on the longest path after each node. */
  const levelsAfter = new Map<string, number>();
  for (const { id, after } of nodes.toReversed()) {
    const levels = (levelsAfter.get(id) ?? 0) + 1;
    for (const dependency of after) levelsAfter.set(dependency, Math.max(levelsAfter.get(dependency) ?? 0, levels));
  }
  const reserve = Math.min(RESERVE_PER_LEVEL, MAX_RESERVED_SHARE / Math.max(1, ...levelsAfter.values()));

  return (node) => {
    const endAt = totalMs * (1 - reserve * (levelsAfter.get(node.id) ?? 0));
    const lateAt = now() + (endAt - now()) * LATE_SHARE;
    return {
      remainingMs: () => endAt - now(),
      phase() {
        if (now() >= endAt) return 'over';
        return now() >= lateAt ? 'late' : 'early';
      },
      timeoutFor({ fallback }) {
        const leavesTimeForFallback = timeoutFallbackOf(node) && !fallback && now() < lateAt;
        return Math.max(0, (leavesTimeForFallback ? lateAt : endAt) - now()) + TIMER_SLACK_MS;
      },
    };
  };
}
