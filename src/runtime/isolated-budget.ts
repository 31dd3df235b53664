// The budget of an eval's trial, whose limits end the trial alone.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import { Stopped } from '../loop/turn.ts';
import { formatDollars, pluralize } from '../util/text.ts';
import { type Budget, type TreeCoordinator, withOwnHalt } from './tree-budget.ts';

const limitReached = (cause: string, limit: string): RunOutcome => ({
  outcome: 'paused',
  cause,
  reason: `Its limit of ${limit} was reached.`,
});

/** The trial counts towards the tree's totals, and halts when the tree does. The tree does not halt when the trial does. */
export function isolatedBudget(
  outer: TreeCoordinator,
  own: Budget,
  { maxSteps = Infinity, maxCost }: Isolation,
): TreeCoordinator {
  const trial = withOwnHalt(outer);
  function reach(cause: string, limit: string): never {
    const ending = limitReached(cause, limit);
    trial.halt(ending);
    throw new Stopped(ending);
  }
  return {
    ...trial,
    directions: async () => [],
    note(run, event) {
      for (const each of [outer, own]) each.note(run, event);
      // One step of another agent can spend any amount, so the limit cannot wait for the next.
      if (maxCost && event.type === 'step.reported' && event.cost)
        void own
          .cost()
          .then((cost) => cost >= maxCost && trial.halt(limitReached('task-cost', formatDollars(maxCost))));
    },
    async claimStep(run, maxTreeSteps) {
      if (maxCost && (await own.cost()) >= maxCost) reach('task-cost', formatDollars(maxCost));
      if (!(await own.claimStep(run, maxSteps))) reach('task-steps', pluralize(maxSteps, 'step'));
      return outer.claimStep(run, maxTreeSteps);
    },
  };
}
