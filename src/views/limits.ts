// The limits that a stopped run has reached, and that a resume must raise if the run is to go on.

import { DEFAULT_TASK_COST, DEFAULT_TASK_TIME } from '../core/budget.ts';
import type { Spend } from '../core/children.ts';
import type { RunState } from '../core/state.ts';
import { queueState } from '../drivers/queue/contract.ts';
import { parseDuration } from '../util/duration.ts';

export interface ReachedLimit {
  /** The flag that raises it, without its dashes. It is also the cause of the pause. */
  flag: string;
  unit: 'steps' | 'dollars' | 'time';
  /** A new limit must be above this. A time is in milliseconds. */
  used: number;
  /** Twice as much, as the flag takes it. */
  suggested: string;
}

function reached(flag: string, unit: ReachedLimit['unit'], used: number): ReachedLimit {
  const suggestions = {
    steps: String(2 * used),
    dollars: String(Number((2 * used).toPrecision(2))),
    time: used < 3_600_000 ? `${Math.ceil(used / 30_000)}m` : `${Math.round(used / 1_800_000)}h`,
  };
  return { flag, unit, used, suggested: suggestions[unit] };
}

export function findReachedLimits(state: Readonly<RunState>, { steps, cost = 0 }: Spend): ReachedLimit[] {
  const { settings, ending, elapsed } = state;
  const pausedTasks = queueState(state).tasks.filter(({ status }) => status === 'paused');
  const causes = new Set([ending?.cause, ...pausedTasks.map(({ result }) => result?.cause)]);
  const maxTime = parseDuration(String(settings.maxTime));
  /** The highest limit of that name among the paused tasks, each of which may have its own. */
  const highestOfTasks = (name: string, fallback: string | number, parse: (text: string) => number): number =>
    Math.max(...pausedTasks.map((task) => parse(String(task.settings[name] ?? settings[name] ?? fallback))), 0);

  // A run that has stopped for another reason, just at a limit, would pause at once when it is resumed.
  return [
    (causes.has('max-steps') || steps >= Number(settings.maxSteps)) &&
      reached('max-steps', 'steps', Math.max(steps, Number(settings.maxSteps ?? 0))),
    (causes.has('max-cost') || cost >= Number(settings.maxCost)) && reached('max-cost', 'dollars', cost),
    (causes.has('max-time') || elapsed >= maxTime) && reached('max-time', 'time', Math.max(elapsed, maxTime)),
    ...(pausedTasks.length
      ? [
          causes.has('task-steps') && reached('task-steps', 'steps', highestOfTasks('taskSteps', 0, Number)),
          causes.has('task-cost') &&
            reached('task-cost', 'dollars', highestOfTasks('taskCost', DEFAULT_TASK_COST, Number)),
          causes.has('task-time') &&
            reached('task-time', 'time', highestOfTasks('taskTime', DEFAULT_TASK_TIME, parseDuration)),
        ]
      : []),
  ].filter((limit) => limit !== false);
}

export const raisesLimit = ({ unit, used }: ReachedLimit, value: string): boolean =>
  (unit === 'time' ? parseDuration(value) : Number(value)) > used;
