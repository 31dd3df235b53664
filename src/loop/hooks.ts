// One process's turn at driving a run: what the loop is handed, and how it consults the features.

import type { RunOutcome } from '../core/events.ts';
import type { Feature, Halt, HookContext, HookResult, Hooks, HookVerdict } from '../core/feature.ts';
import type { Host } from '../core/host.ts';
import type { Outputs } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import type { Relay, Tool } from '../core/tool.ts';
import { messageOf, StorageError, UsageError } from '../util/errors.ts';
import type { Recorder } from './recorder.ts';

export interface Turn {
  recorder: Recorder;
  features: readonly Feature[];
  tools: readonly (Tool | Relay)[];
  outputs: Outputs;
  /** Fires when the run must stop. Its reason is a `Stopped`. */
  signal: AbortSignal;
  model(id: string): Promise<Model>;
  hostFor(feature: Feature): Host;
}

/** Unwinds whatever the run was doing. Calls that it leaves open are settled on resume, as after a crash. */
export class Stopped extends Error {
  readonly ending: RunOutcome;

  constructor(ending: RunOutcome) {
    super(ending.reason);
    this.ending = ending;
  }
}

export const stoppedBy = ({ kind, cause, reason }: Halt): Stopped =>
  new Stopped({ outcome: kind === 'stop' ? 'failed' : 'paused', cause, reason });

export function contextFor({ recorder: { state }, hostFor }: Turn, feature: Feature): HookContext<unknown, never> {
  return {
    run: state,
    own: state.own[feature.name] as object,
    settings: state.settings as never,
    host: hostFor(feature),
  };
}

const STRENGTH = { retry: 1, deny: 1, pause: 2, stop: 3 };

type Arguments<Hook extends keyof Hooks> =
  Parameters<Required<Hooks>[Hook]> extends [unknown, ...infer Rest] ? Rest : never;
type Denial = Exclude<HookVerdict, Halt> & { by: string };

/**
 * Call a hook of every feature in order, adding each one's events before the next is called. The strongest verdict
 * wins, and of equal ones the first. A stop or a pause is thrown; a denial or a retry is returned.
 */
export async function runHooks<Hook extends Exclude<keyof Hooks, 'aroundTool' | 'discover'>>(
  turn: Turn,
  hook: Hook,
  ...args: Arguments<Hook>
): Promise<Denial | undefined> {
  let winner: (HookVerdict & { by: string }) | undefined;
  for (const feature of turn.features) {
    const call = feature[hook] as ((...args: unknown[]) => Promise<HookResult<HookVerdict> | undefined>) | undefined;
    if (!call) continue;
    try {
      const reaction = call.call(feature, contextFor(turn, feature), ...args);
      const graceMs = hook === 'onClose' ? feature.closeTimeoutMs : undefined;
      const { events = [], verdict } = (await withAbortGrace(reaction, turn.signal, graceMs)) ?? {};
      turn.recorder.add(...events);
      if (verdict && STRENGTH[verdict.kind] > (winner ? STRENGTH[winner.kind] : 0))
        winner = { ...verdict, by: feature.name };
    } catch (error) {
      turn.signal.throwIfAborted();
      if (error instanceof Stopped || error instanceof StorageError || error instanceof UsageError) throw error;
      throw new Error(`The feature "${feature.name}" failed in ${hook}: ${messageOf(error)}`, { cause: error });
    }
    if (winner?.kind === 'stop') break;
  }
  if (!winner || winner.kind === 'deny' || winner.kind === 'retry') return winner;
  throw stoppedBy(winner);
}

/** Long enough to end a process tree. */
const GRACE_MS = 4000;

/** Work that ignores its signal gets a moment to finish, and is then left behind. */
export function withAbortGrace<T>(work: T | Promise<T>, signal: AbortSignal, graceMs = GRACE_MS): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const abandon = (): void => {
      if (graceMs < Infinity) timer = setTimeout(() => reject(signal.reason), graceMs);
    };
    if (signal.aborted) abandon();
    else signal.addEventListener('abort', abandon);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', abandon);
      });
  });
}
