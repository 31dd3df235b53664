// Following a run and its child runs that another process drives, by polling their journals.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Feature } from '../core/feature.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { applyToFeatures, initialState } from '../loop/recorder.ts';
import type { AppContext, RunListener } from '../runtime/contracts.ts';
import { readRun } from './runs.ts';

const POLL_MS = 150;

/** Polls are aligned to the clock, so that a cluster's server can be asked about all the followed runs at once. */
const waitForNextPoll = (): Promise<void> => sleep(POLL_MS - (Date.now() % POLL_MS));

export interface RunResult {
  state: Readonly<RunState>;
  features: Feature[];
}

/**
 * Calls `listener` for the run's events after number `after`, and for its child runs' events from now on. It settles
 * when no process drives the run, or `signal` fires.
 */
export function tailRun(
  app: AppContext,
  header: RunHeader,
  listener: RunListener,
  after = 0,
  signal?: AbortSignal,
): Promise<RunResult> {
  return readRun(app, header, async ({ reader, features, state: now }) => {
    const state = after >= now.seq ? now : initialState(features);
    const seen = now.seq;
    const children = new Map<string, Promise<unknown>>();
    while (!signal?.aborted) {
      // Liveness is read before the events, so that the last events of a run that ends in between are not missed.
      const isLive = await reader.isLive();
      for await (const event of eventsAfter(reader, state.seq)) {
        applyToFeatures(state, event, features);
        if (event.type === 'child.ended') await children.get(event.child);
        if (event.seq > Math.min(after, seen)) listener(event, state, features);
      }
      if (!isLive) break;
      for (const { id, ending } of Object.values(state.children)) {
        if (ending || children.has(id)) continue;
        const child = await app.journal.find(id);
        if (!child) continue;
        const following = tailRun(app, child, listener, Infinity, signal).catch(() => {});
        children.set(id, following);
      }
      await waitForNextPoll();
    }
    await Promise.all(children.values());
    return { state, features };
  });
}
