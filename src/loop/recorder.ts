// Keeps a run's state and its journal in step.
//
// `add` applies events to the state at once; `commit` stores all that were added, in one transaction. Nothing may touch
// the world between the two, so a crash can only lose decisions that will be made again.

import { createHash } from 'node:crypto';
import type { NewEvent, RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { eventsAfter, type RunReader, type RunWriter } from '../core/journal.ts';
import { type Masker, maskStrings } from '../core/secrets/masker.ts';
import { applyEvent, emptyState, type RunState } from '../core/state.ts';
import { parseJson } from '../util/json.ts';
import { buildId } from '../util/version.ts';

const EVENTS_BETWEEN_CHECKPOINTS = 500;
const MIN_EVENTS_FOR_FINAL_CHECKPOINT = 20;

export type RecorderListeners = Partial<Record<'onAdded' | 'onStored', (event: RunEvent) => void>>;

export interface Recorder {
  state: Readonly<RunState>;
  add(...drafts: NewEvent[]): void;
  commit(options?: { durable: boolean }): Promise<void>;
}

/** The features whose reducers compute a state. `key` identifies that code, so that a checkpoint made by other code is not used. */
export interface Reducers {
  features: readonly Feature[];
  key: string;
}

export function createReducers(features: readonly Feature[]): Reducers {
  // The build's id covers Longrein's own reducers with their helpers. A user's reducer is known only by its text.
  const code = features.map(({ name, initial, reduce }) => `${name} ${JSON.stringify(initial)} ${reduce}`);
  return { features, key: createHash('sha1').update(`${buildId} ${code}`).digest('hex') };
}

export function initialState(features: readonly Feature[]): RunState {
  const own = Object.fromEntries(features.map(({ name, initial }) => [name, structuredClone(initial)]));
  return { ...emptyState(), own };
}

export function applyToFeatures(state: RunState, event: RunEvent, features: readonly Feature[]): void {
  applyEvent(state, event);
  for (const feature of features) {
    if (feature.reduce) state.own[feature.name] = feature.reduce(state.own[feature.name], event, state);
  }
}

/** Starts from the last checkpoint. A `known` state is updated in place instead, which several callers may do at once. */
export async function loadState(reader: RunReader, { features, key }: Reducers, known?: RunState): Promise<RunState> {
  const state =
    known ?? (parseJson((await reader.checkpoint(key)) ?? '') as RunState | undefined) ?? initialState(features);
  for await (const event of eventsAfter(reader, state.seq))
    if (event.seq > state.seq) applyToFeatures(state, event, features);
  return state;
}

/** Settings, commands and tasks are carried out in their recorded form, so in them only evident secrets are masked. */
function maskFor({ type }: NewEvent, masker: Masker): (text: string) => string {
  if (type === 'model.replied' || type === 'tool.started') return masker.known;
  // Another agent reads files unmasked, so what it says may hold any secret.
  return type === 'tool.finished' || type === 'step.reported' ? masker.all : masker.evident;
}

export function createRecorder(
  writer: RunWriter,
  state: RunState,
  reducers: Reducers,
  { onAdded, onStored }: RecorderListeners,
  masker: Masker,
): Recorder {
  const origin = performance.now() - state.elapsed;
  const added: RunEvent[] = [];
  let lastCommit = Promise.resolve();
  let checkpointSeq = state.seq - (state.seq % EVENTS_BETWEEN_CHECKPOINTS);

  /** The last event that must be stored durably. An earlier commit that is still queued may be the one that stores it. */
  let durableUpTo = 0;

  async function store(): Promise<void> {
    const events = [...added];
    if (!events[0]) return;
    await writer.append(events, events[0].seq <= durableUpTo);
    // Only after the append: if it fails, such as on a full disk, the next commit tries the same events again.
    added.splice(0, events.length);
    for (const event of events) onStored?.(event);

    const isDue =
      state.seq - checkpointSeq >= (state.ending ? MIN_EVENTS_FOR_FINAL_CHECKPOINT : EVENTS_BETWEEN_CHECKPOINTS);
    if (!isDue || added.length) return;
    checkpointSeq = state.seq;
    await writer.saveCheckpoint(reducers.key, JSON.stringify(state)).catch(() => {}); // A checkpoint only saves time.
  }

  return {
    state,
    add(...drafts) {
      for (const draft of drafts) {
        const stamps = { seq: state.seq + 1, at: Date.now(), elapsed: Math.round(performance.now() - origin) };
        const event = { ...stamps, ...maskStrings(draft, maskFor(draft, masker)) };
        added.push(event);
        applyToFeatures(state, event, reducers.features);
        onAdded?.(event);
      }
    },
    commit(options) {
      if (options?.durable) durableUpTo = state.seq;
      lastCommit = lastCommit.then(store, store);
      return lastCommit;
    },
  };
}
