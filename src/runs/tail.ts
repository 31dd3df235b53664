// Following a tree of runs that another process drives, through its journals.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Feature } from '../core/feature.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { applyToFeatures, initialState } from '../loop/recorder.ts';
import type { AppContext, RunListener } from '../runtime/contracts.ts';
import { readRun } from './runs.ts';

const POLL_MS = 150;

/** All the runs that are followed are looked at together, so that a server can be asked about them at once. */
const nextBeat = (): Promise<void> => sleep(POLL_MS - (Date.now() % POLL_MS));

export interface RunResult {
  state: Readonly<RunState>;
  features: Feature[];
}

/**
 * Tells `listener` of the events after number `after`, and of those that its children have from now on. It settles when
 * no process drives the run, or `signal` fires.
 */
export function tail(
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
    for (let isLive = true; isLive && !signal?.aborted; isLive && (await nextBeat())) {
      isLive = await reader.isLive();
      for await (const event of eventsAfter(reader, state.seq)) {
        applyToFeatures(state, event, features);
        if (event.type === 'child.ended') await children.get(event.child);
        if (event.seq > Math.min(after, seen)) listener(event, state, features);
      }
      for (const { id, ending } of isLive ? Object.values(state.children) : []) {
        const child = !ending && !children.has(id) && (await app.journal.find(id));
        if (child)
          children.set(
            id,
            tail(app, child, listener, Infinity, signal).catch(() => {}),
          );
      }
    }
    await Promise.all(children.values());
    return { state, features };
  });
}
