// A child that is measured: what it is given in place of its parent's, and the limits that end it alone.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import type { UserContext } from '../core/user-context.ts';
import { type Extensions, NO_EXTENSIONS } from '../extensions/installed.ts';
import { Stopped } from '../loop/turn.ts';
import { count, dollars } from '../util/text.ts';
import { type Budget, haltable, type TreeCoordinator } from './tree-budget.ts';
import type { InheritedSandbox } from './workspace/open-sandbox.ts';

/** A user would be asked to mend these. Here they are the result. */
const OWN_FAULTS = ['task-steps', 'task-cost', 'broken-reply', 'approval'];

export const isolatedOutcome = (ending: RunOutcome): RunOutcome =>
  OWN_FAULTS.includes(ending.cause) ? { outcome: 'failed', cause: ending.cause, reason: ending.reason } : ending;

export const isolatedExtensions = ({ home: downloads, env }: UserContext, { home }: Isolation): Extensions => ({
  ...NO_EXTENSIONS,
  place: { home, downloads, env },
});

export const isolatedSandbox = ({ hidden, mounts }: Isolation): InheritedSandbox => ({ shown: [], hidden, mounts });

/** It counts towards the tree's totals, and halts with the tree. The tree does not halt with it. */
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
