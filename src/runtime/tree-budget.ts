// What all the runs of one tree share while a process drives them: the totals, the signal to halt, and the pacing of requests.

import { setMaxListeners } from 'node:events';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { BudgetScope } from '../core/budget.ts';
import type { Spend } from '../core/children.ts';
import type { RunEvent, RunOutcome } from '../core/events.ts';
import type { StoredInboxMessage } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { Stopped } from '../loop/turn.ts';

const MIN_HOLD_MS = 250;
/** If a provider asks for a longer wait, only the runs that it refuses wait the rest. */
const MAX_HOLD_MS = 60_000;
const MAX_PARALLEL_REQUESTS = 256;

/** The totals of a run and all below it. */
export interface Budget {
  /** Call it with every event of every run. */
  note(run: string, event: RunEvent): void;
  cost(): Promise<number>;
  /** A claim lasts until the run's next step is over. Claiming again before that changes nothing. */
  claimStep(run: string, maxSteps: number): Promise<boolean>;
}

export interface TreeCoordinator extends Budget {
  budgetScope(): Promise<BudgetScope | undefined>;
  halting: AbortSignal;
  halt(ending: RunOutcome): void;
  paced(model: Model): Model;
  /** Starting a run blocks the process for a moment, so runs start one by one, and each sends its first request before the next starts. */
  staggered<T>(start: () => Promise<T>): Promise<T>;
  /** Queues questions for the user, since the terminal shows one at a time. */
  oneAtATime<T>(ask: () => Promise<T>): Promise<T>;
  directions(): Promise<string[]>;
}

/** What an event adds to the totals, and whether it ends its run's claim. */
export function chargeOf(event: RunEvent): { steps: number; cost: number; endsClaim: boolean } {
  const isOutcome = event.type === 'model.replied' || event.type === 'model.failed';
  if (event.type === 'step.started') return { steps: 1, cost: 0, endsClaim: true };
  if (event.type === 'step.reported') return { steps: 0, cost: event.cost ?? 0, endsClaim: false };
  return {
    steps: Number(event.type === 'model.replied' && event.purpose === 'step'),
    cost: (isOutcome && event.cost) || 0,
    endsClaim: event.type === 'run.ended' || (isOutcome && event.purpose === 'step'),
  };
}

export function createBudget({ steps, cost = 0 }: Spend): Budget {
  const claims = new Set<string>();
  return {
    cost: async () => cost,
    async claimStep(run, maxSteps) {
      claims.delete(run);
      return steps + claims.size < maxSteps && Boolean(claims.add(run));
    },
    note(run, event) {
      const charge = chargeOf(event);
      steps += charge.steps;
      cost += charge.cost;
      if (charge.endsClaim) claims.delete(run);
    },
  };
}

function createHaltSignal(): Pick<TreeCoordinator, 'halting' | 'halt'> {
  const halter = new AbortController();
  setMaxListeners(0, halter.signal);
  return { halting: halter.signal, halt: (ending) => halter.abort(new Stopped(ending)) };
}

export function createTreeCoordinator(purse: Budget, directions: TreeCoordinator['directions']): TreeCoordinator {
  const starts = pLimit(1);
  const models = new Map<string, Model>();
  return {
    ...purse,
    ...createHaltSignal(),
    directions,
    budgetScope: async () => undefined,
    oneAtATime: pLimit(1),
    staggered: (start) => starts(() => yieldToEventLoop().then(start)),
    paced(model) {
      models.set(model.id, models.get(model.id) ?? paced(model));
      return models.get(model.id) as Model;
    },
  };
}

/** For a child that opens a budget scope, and for its subagents. `own` has their totals, which count towards the tree's too. */
export const withBudgetScope = (outer: TreeCoordinator, own: Budget, scope: BudgetScope): TreeCoordinator => ({
  ...outer,
  budgetScope: async () => ({ ...scope, spent: scope.spent + (await own.cost()) }),
  note(run, event) {
    for (const each of [outer, own]) each.note(run, event);
  },
});

/** For a child that halts when its tree does, while the tree goes on when the child halts. */
export function withOwnHalt(outer: TreeCoordinator): TreeCoordinator {
  const { halt, halting } = createHaltSignal();
  return { ...outer, halt, halting: AbortSignal.any([outer.halting, halting]) };
}

export const directionsIn = (letters: StoredInboxMessage[]): string[] =>
  letters.flatMap((letter) => (letter.kind === 'steer' ? [letter.text] : []));

/** Yields to the event loop often enough for a pending request to connect and be written. */
async function yieldToEventLoop(): Promise<void> {
  for (let turn = 0; turn < 6; turn++) await setImmediate();
}

/** When the provider pushes back, every run holds its requests, and then half as many go at once. Each success allows more again. */
function paced(model: Model): Model {
  const limit = pLimit(MAX_PARALLEL_REQUESTS);
  let [room, heldUntil] = [MAX_PARALLEL_REQUESTS, 0];
  return {
    ...model,
    ask: (request) =>
      limit(async () => {
        request.signal.throwIfAborted();
        while (heldUntil > performance.now())
          await sleep(heldUntil - performance.now(), undefined, { signal: request.signal });
        const began = performance.now();
        const result = await model.ask(request);
        const refusal = 'failure' in result ? result.failure : undefined;
        if (refusal?.kind === 'transient' || (refusal?.kind === 'out-of-credit' && refusal.retryAfterMs)) {
          // Requests that were on their way together are refused together, and count as one refusal.
          if (began >= heldUntil) room = Math.max(1, limit.activeCount / 2);
          const hold = Math.min(refusal.retryAfterMs ?? 0, MAX_HOLD_MS);
          heldUntil = Math.max(heldUntil, performance.now() + Math.max(hold, MIN_HOLD_MS));
        } else room = Math.min(room + 1 / room, MAX_PARALLEL_REQUESTS);
        limit.concurrency = Math.floor(room);
        return result;
      }),
  };
}
