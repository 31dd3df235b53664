// The budget of an eval's trial, whose limits end the trial alone.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import { Stopped } from '../loop/turn.ts';
import { count, dollars } from '../util/text.ts';
import { type Budget, haltable, type TreeCoordinator } from './tree-budget.ts';

/** The trial counts towards the tree's totals, and halts when the tree does. The tree does not halt when the trial does. */
export function isolatedBudget(
  outer: TreeCoordinator,
  own: Budget,
  { maxSteps = Infinity, maxCost }: Isolation,
): TreeCoordinator {
  const { halt, halting } = haltable();
  function reach(cause: string, limit: string): never {
    const ending: RunOutcome = { outcome: 'paused', cause, reason: `Its limit of ${limit} was reached.` };
    halt(ending);
    throw new Stopped(ending);
  }
  return {
    ...outer,
    directions: async () => [],
    halt,
    halting: AbortSignal.any([outer.halting, halting]),
    note(run, event) {
      for (const each of [outer, own]) each.note(run, event);
    },
    async claimStep(run, most) {
      if (maxCost && (await own.cost()) >= maxCost) reach('task-cost', dollars(maxCost));
      if (!(await own.claimStep(run, maxSteps))) reach('task-steps', count(maxSteps, 'step'));
      return outer.claimStep(run, most);
    },
  };
}
