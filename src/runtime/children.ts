// Runs a parent's child runs. Each is journaled before it starts, is found again by its key after a crash, and ends before
// the parent does.

import { type Child, type ChildResult, isFinal, type Spend, sumSpend } from '../core/children.ts';
import { CANCELLED, type RunEvent, type RunOutcome } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import { eventsAfter, type Journal } from '../core/journal.ts';
import { noUsage } from '../core/model.ts';
import { type RunState, spendOf } from '../core/state.ts';
import { loadState, type Recorder, type Reducers } from '../loop/recorder.ts';
import { UsageError } from '../util/errors.ts';
import type { RunHandle } from './contracts.ts';
import type { TreeCoordinator } from './tree-budget.ts';

const PARENT_STOPPED: RunOutcome = { outcome: 'interrupted', cause: 'parent', reason: 'Its parent stopped.' };
const NEVER_STARTED_STATE = {
  steps: 0,
  elapsed: 0,
  usage: noUsage(),
  cost: undefined,
  children: {},
  answer: undefined,
};

export interface Children {
  run(child: Child): Promise<ChildResult>;
  /** The events of a run below this one. For any other id it yields nothing. */
  history(id: string): AsyncIterable<RunEvent>;
  /** Settles when no child is running. */
  idle(): Promise<unknown>;
}

export function createChildren(
  journal: Journal,
  recorder: Recorder,
  signal: AbortSignal,
  tree: TreeCoordinator,
  launch: (id: string, child: Child) => Promise<RunHandle>,
): Children {
  const running = new Map<string, Promise<ChildResult>>();

  async function runToEnd(id: string, child: Child): Promise<{ state: Readonly<RunState>; features: Feature[] }> {
    const { finished, features, stop } = await tree.staggered(() => launch(id, child));
    const listening = new AbortController();
    function stopOnAbort(source: AbortSignal | undefined, outcome: RunOutcome): void {
      if (source?.aborted) stop(outcome);
      source?.addEventListener('abort', () => stop(outcome), { signal: listening.signal });
    }
    stopOnAbort(signal, PARENT_STOPPED);
    stopOnAbort(child.signal, CANCELLED);
    return { features, state: await finished.finally(() => listening.abort()) };
  }

  async function run(child: Child): Promise<ChildResult> {
    signal.throwIfAborted();
    tree.halting.throwIfAborted();
    const { key, terms } = child;
    const recorded = recorder.state.children[key];
    const id = recorded?.id ?? `${recorder.state.id}-${recorder.state.seq + 1}`;
    const identity = { key, child: id, label: terms.label };
    const hadEnded = isFinal(recorded?.ending);
    if (!hadEnded) recorder.add({ type: 'child.started', ...identity });
    await recorder.commit({ durable: true });

    const { state, features } = await runToEnd(id, child).catch((error) => {
      if (!(error instanceof UsageError) || recorded) throw error;
      // The child never started, as when an unknown model was named for it. The parent gets that as a failed result.
      const ending: RunOutcome = { outcome: 'failed', cause: 'settings', reason: error.message };
      return { features: [], state: { ...recorder.state, ...NEVER_STARTED_STATE, ending } };
    });
    const { ending = PARENT_STOPPED, answer = '', steps } = state;
    const spend = spendOf(state);
    if (!hadEnded) recorder.add({ type: 'child.ended', ...identity, ...ending, spend });
    await recorder.commit();

    // A child that can be resumed, such as one that waits for an approval, stops the whole tree until it is,
    // unless it is a task of a queue.
    if (!isFinal(ending)) {
      signal.throwIfAborted();
      if (!terms.queued) tree.halt({ from: id, ...ending });
      tree.halting.throwIfAborted();
    }
    const findings = Object.fromEntries(findingsOf(state, features).map(({ name, value }) => [name, value]));
    return { id, ...ending, answer, steps, spend, elapsedMs: state.elapsed, findings };
  }

  return {
    run(child) {
      const result = running.get(child.key) ?? run(child).finally(() => running.delete(child.key));
      running.set(child.key, result);
      return result;
    },
    async *history(id) {
      if (!id.startsWith(`${recorder.state.id}-`)) return;
      const header = await journal.find(id);
      if (!header) return;
      const reader = await journal.open(header);
      try {
        yield* eventsAfter(reader, 0);
      } finally {
        await reader.close();
      }
    },
    idle: () => Promise.allSettled(running.values()),
  };
}

async function loadChildState(journal: Journal, id: string, reducers: Reducers): Promise<RunState | undefined> {
  const header = await journal.find(id);
  if (!header) return undefined;
  const reader = await journal.open(header);
  return loadState(reader, reducers).finally(reader.close);
}

/** Unlike `spendOf`, this reads the journals of the children that are running, or were when the process died. */
export async function loadTotalSpend(journal: Journal, state: Readonly<RunState>, reducers: Reducers): Promise<Spend> {
  const spends = [spendOf(state)];
  for (const { id, spend } of Object.values(state.children)) {
    const child = spend ? undefined : await loadChildState(journal, id, reducers);
    if (child) spends.push(await loadTotalSpend(journal, child, reducers));
  }
  return sumSpend(spends);
}
