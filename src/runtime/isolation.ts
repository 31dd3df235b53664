// Isolating an eval's trial: what it gets in place of its parent's extensions and sandbox, and the limits that end it alone.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import type { UserContext } from '../core/user-context.ts';
import { type Extensions, NO_EXTENSIONS } from '../extensions/installed.ts';
import { Stopped } from '../loop/turn.ts';
import { count, dollars } from '../util/text.ts';
import { type Budget, haltable, type TreeCoordinator } from './tree-budget.ts';
import type { InheritedSandbox } from './workspace/open-sandbox.ts';

/** A user's run would pause for these causes. A trial fails. */
const OWN_FAULTS = ['task-steps', 'task-cost', 'broken-reply', 'approval'];

export const isolatedOutcome = (ending: RunOutcome): RunOutcome =>
  OWN_FAULTS.includes(ending.cause) ? { outcome: 'failed', cause: ending.cause, reason: ending.reason } : ending;

export const isolatedExtensions = ({ home: downloads, env }: UserContext, { home }: Isolation): Extensions => ({
  ...NO_EXTENSIONS,
  place: { home, downloads, env },
});

export const isolatedSandbox = ({ hidden, mounts }: Isolation): InheritedSandbox => ({ shown: [], hidden, mounts });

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
