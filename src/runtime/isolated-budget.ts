// The budget of an eval's trial, whose limits end the trial alone.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import { Stopped } from '../loop/turn.ts';
import { formatDollars, pluralize } from '../util/text.ts';
import { type Budget, type TreeCoordinator, withOwnHalt } from './tree-budget.ts';

/** The trial counts towards the tree's totals, and halts when the tree does. The tree does not halt when the trial does. */
export function isolatedBudget(
  outer: TreeCoordinator,
  own: Budget,
  { maxSteps = Infinity, maxCost }: Isolation,
): TreeCoordinator {
  const trial = withOwnHalt(outer);
  function reach(cause: string, limit: string): never {
    const ending: RunOutcome = { outcome: 'paused', cause, reason: `Its limit of ${limit} was reached.` };
    trial.halt(ending);
    throw new Stopped(ending);
  }
  return {
    ...trial,
    directions: async () => [],
    note(run, event) {
      for (const each of [outer, own]) each.note(run, event);
    },
    async claimStep(run, maxTreeSteps) {
      if (maxCost && (await own.cost()) >= maxCost) reach('task-cost', formatDollars(maxCost));
      if (!(await own.claimStep(run, maxSteps))) reach('task-steps', pluralize(maxSteps, 'step'));
      return outer.claimStep(run, maxTreeSteps);
    },
  };
}
