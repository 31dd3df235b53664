// A parent's side of its children: each is on record before it starts, is found again after a crash, and ends before the parent does.

import { type Child, type ChildResult, isFinal, type Spend, sumOf } from '../core/children.ts';
import type { RunEvent, RunOutcome } from '../core/events.ts';
import { CANCELLED } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import { eventsAfter, type Journal } from '../core/journal.ts';
import { noUsage } from '../core/model.ts';
import { type RunState, spendOf } from '../core/state.ts';
import { loadState, type Recorder, type Reducers } from '../loop/recorder.ts';
import { Stopped } from '../loop/turn.ts';
import { UsageError } from '../util/errors.ts';
import type { RunHandle } from './contracts.ts';
import type { TreeCoordinator } from './tree-budget.ts';

const WITH_PARENT: RunOutcome = { outcome: 'interrupted', cause: 'parent', reason: 'Its parent stopped.' };

export interface Children {
  run(child: Child): Promise<ChildResult>;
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

  async function drive(id: string, child: Child): Promise<{ state: Readonly<RunState>; features: Feature[] }> {
    const { finished, features, stop } = await tree.staggered(() => launch(id, child));
    const listening = new AbortController();
    for (const [each, ending] of [
      [signal, WITH_PARENT],
      [child.signal, CANCELLED],
    ] as const) {
      if (each?.aborted) stop(ending);
      each?.addEventListener('abort', () => stop(ending), { signal: listening.signal });
    }
    return { features, state: await finished.finally(() => listening.abort()) };
  }

  async function run(child: Child): Promise<ChildResult> {
    signal.throwIfAborted();
    tree.halting.throwIfAborted();
    const { key, terms } = child;
    const known = recorder.state.children[key];
    const id = known?.id ?? `${recorder.state.id}-${recorder.state.seq + 1}`;
    const names = { key, child: id, label: terms.label };
    const isOver = isFinal(known?.ending);
    if (!isOver) recorder.add({ type: 'child.started', ...names });
    await recorder.commit({ durable: true });

    const { state, features } = await drive(id, child).catch((error) => {
      if (!(error instanceof UsageError) || known) throw error;
      // The child never began, as when the model named an unknown model for it. The parent gets that as a failed result.
      const ending: RunOutcome = { outcome: 'failed', cause: 'settings', reason: error.message };
      return { features: [], state: { ...recorder.state, ...NEVER_BEGUN, ending } };
    });
    const { ending = WITH_PARENT, answer = '', steps } = state;
    const spend = spendOf(state);
    if (!isOver) recorder.add({ type: 'child.ended', ...names, ...ending, spend });
    await recorder.commit();

    if (!isFinal(ending)) {
      signal.throwIfAborted();
      tree.halt({ from: id, ...ending });
      throw new Stopped((tree.halting.reason as Stopped).ending);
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
      const header = id.startsWith(`${recorder.state.id}-`) && (await journal.find(id));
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

const NEVER_BEGUN = { steps: 0, elapsed: 0, usage: noUsage(), cost: undefined, children: {}, answer: undefined };

async function stateOf(journal: Journal, id: string, reducers: Reducers): Promise<RunState | undefined> {
  const header = await journal.find(id);
  const reader = header && (await journal.open(header));
  return reader && loadState(reader, reducers).finally(reader.close);
}

/** Unlike `spendOf`, this reads the journals of the children that are running, or were when the process died. */
export async function loadTotalSpend(journal: Journal, state: Readonly<RunState>, reducers: Reducers): Promise<Spend> {
  const all = [spendOf(state)];
  for (const { id, spend } of Object.values(state.children)) {
    const child = spend ? undefined : await stateOf(journal, id, reducers);
    if (child) all.push(await loadTotalSpend(journal, child, reducers));
  }
  return sumOf(all);
}
