// A turn: one stretch of driving a run, from its start or a resume until it stops. This is what the loop is handed.

import type { OpenFeature } from '../core/builtin-feature.ts';
import type { RunOutcome } from '../core/events.ts';
import type { Halt, HookContext } from '../core/feature.ts';
import type { Host } from '../core/host.ts';
import type { Outputs } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import type { Relay, Tool } from '../core/tool.ts';
import { shareAcrossBundles } from '../util/errors.ts';
import type { Recorder } from './recorder.ts';

export interface Turn {
  recorder: Recorder;
  /** The features that are switched on, in the order in which their hooks run. */
  features: readonly OpenFeature[];
  tools: readonly (Tool | Relay)[];
  outputs: Outputs;
  /** Fires when the run must stop. Its reason is a `Stopped`. */
  signal: AbortSignal;
  model(id: string): Promise<Model>;
  /** The host for the feature or driver of that name. */
  hostFor(name: string): Host;
}

/** Unwinds whatever the run was doing. Calls that it leaves open are settled on resume, as after a crash. */
export class Stopped extends Error {
  readonly ending: RunOutcome;

  constructor(ending: RunOutcome) {
    super(ending.reason);
    this.ending = ending;
  }
}
shareAcrossBundles(Stopped, 'Stopped');

export const stoppedBy = ({ kind, cause, reason, resetsAt }: Halt): Stopped =>
  new Stopped({ outcome: kind === 'stop' ? 'failed' : 'paused', cause, reason, ...(resetsAt && { resetsAt }) });

export function contextFor(turn: Turn, { name }: { name: string }): HookContext<unknown, never> {
  const { state } = turn.recorder;
  return { run: state, own: state.own[name] as object, settings: state.settings as never, host: turn.hostFor(name) };
}
