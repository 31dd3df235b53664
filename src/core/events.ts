// The events that a run consists of. They are stored as they stand here, so a change of shape needs a migration.

import type { JsonObject } from '../util/json.ts';
import type { ChildOptions, Spend } from './children.ts';
import type { Compaction } from './context.ts';
import type { FeatureFinding } from './findings.ts';
import type { Failure, Purpose, ReplyPart, StoredImage, ToolSpec, Usage } from './model.ts';
import type { CommandEnd } from './workspace.ts';

export interface RunOutcome {
  outcome: 'done' | 'failed' | 'paused' | 'interrupted';
  /** A word for programs, such as `answered`, `blocked` or `max-steps`. */
  cause: string;
  /** A sentence for people, with the way out where there is one. */
  reason: string;
  /** The child that the run has paused for. */
  from?: string;
  /** The run has paused at a quota or a usage limit, which by the provider's word ends at this time, in milliseconds since 1970. */
  resetsAt?: number;
}

export interface CallResult {
  /** `invalid` and `denied` calls were never started. Nobody knows how far an `interrupted` one got. */
  status: 'ok' | 'error' | 'timeout' | 'invalid' | 'denied' | 'interrupted';
  text: string;
  images?: StoredImage[];
}

interface Setup {
  settings: JsonObject;
  features: string[];
  model: string;
  /** The user reads each answer, and can reply. */
  isAttended?: boolean;
}

interface Start extends Setup {
  run: string;
  folder: string;
  task: string;
  /** The pictures that the user has attached to the task. */
  images?: StoredImage[];
  system: string;
  tools: ToolSpec[];
  /** The name of the run's driver. Absent for the model loop. */
  program?: string;
  /** With `program`: that driver reads the user's messages itself, as the model loop does. */
  readsMessages?: boolean;
  /** Present if the run is a child. */
  terms?: ChildOptions;
}

interface Spent {
  purpose: Purpose;
  model: string;
  usage: Usage;
  cost?: number;
}

type CoreEvent =
  | ({ type: 'run.started' } & Start)
  /**
   * `hasKeptProcesses`: this is the next turn of a session whose background jobs are still running.
   * `dropsLastTurn`: the model no longer sees the turn before this one.
   * `folder`: the workspace has been moved there.
   */
  | ({ type: 'run.resumed'; hasKeptProcesses?: boolean; dropsLastTurn?: boolean; folder?: string } & Setup)
  | ({ type: 'run.ended' } & RunOutcome)
  /** The events before it are a copy of those of the run `from`, which worked in `folder`. */
  | { type: 'run.forked'; from: string; step: number; folder: string }
  /** A step of a driver other than the model loop. */
  | { type: 'step.started' }
  /** What another agent has said, called or spent in the current step. The calls are numbered as a model's are. */
  | { type: 'step.reported'; parts: ReplyPart[]; usage?: Usage; cost?: number }
  /** The answer of a driver other than the model loop. */
  | { type: 'program.answered'; text: string }
  /** The report's rows of the features that are not built in, whose code a reader of the journal lacks. */
  | { type: 'findings.saved'; findings: FeatureFinding[] }
  /** Both are recorded again each time that the child is resumed. */
  | { type: 'child.started'; key: string; child: string; label: string }
  | ({ type: 'child.ended'; key: string; child: string; label: string; spend: Spend } & RunOutcome)
  /** Text for the model, from `user` or from the feature of that name. */
  | { type: 'message'; from: string; text: string; images?: StoredImage[] }
  /** Text for the user. The model does not see it. */
  | { type: 'notice'; text: string }
  | { type: 'model.changed'; model: string }
  /** The model's context window has turned out to be smaller than stated. */
  | { type: 'model.limited'; model: string; window: number }
  /** `fingerprint` is a hash of the prompt, by which a replay can tell whether it has rebuilt the same request. */
  | { type: 'model.asked'; purpose: Purpose; model: string; window: number; fingerprint: string }
  | ({ type: 'model.replied'; parts: ReplyPart[] } & Spent)
  | ({ type: 'model.failed'; failure: Failure } & Spent)
  | { type: 'tool.started'; ref: string; tool: string; input: JsonObject; readOnly: boolean }
  | ({ type: 'tool.finished'; ref: string } & CallResult)
  | { type: 'command.started'; ref: string; by: string; command: string; label?: string }
  | { type: 'command.finished'; ref: string; end: CommandEnd }
  /** `before` and `after` are digests, and empty where there was or is no file. */
  | { type: 'files.changed'; step: number; snapshot: number; files: { path: string; before: string; after: string }[] }
  /** A feature demands the user's approval for a call that the rules would allow. */
  | { type: 'approval.wanted'; ref: string; why: string }
  /** The model turns to a new piece of work. */
  | { type: 'focus'; text: string }
  /** Asks for a compaction before the next step. `keep` names calls to spare, by ref or by a part of their arguments. */
  | { type: 'compaction.requested'; summary?: string; keep?: string[] }
  /** `before` and `after` are in tokens. `figures` are the numbers on which the decision rested. */
  | ({ type: 'context.compacted'; why: string; before: number; after: number; figures: JsonObject } & Compaction);

/** Named FEATURE/WHAT. It stays in the journal whether or not its feature is loaded. */
export interface FeatureEvent<Data = unknown> {
  type: `${string}/${string}`;
  data: Data;
}

/** An event that has not been recorded yet. */
export type NewEvent = CoreEvent | FeatureEvent;

export type RunEvent = NewEvent & {
  /** Counts from 1, with no gaps. */
  seq: number;
  /** Milliseconds since 1970. */
  at: number;
  /** Milliseconds for which the run had been running. Pauses, and a machine's sleep, do not count. */
  elapsed: number;
};

export const CANCELLED: RunOutcome = { outcome: 'interrupted', cause: 'cancelled', reason: 'The run was cancelled.' };

export const pickOutcome = ({ outcome, cause, reason, from, resetsAt }: RunOutcome): RunOutcome => ({
  outcome,
  cause,
  reason,
  ...(from && { from }),
  ...(resetsAt && { resetsAt }),
});

export const message = (from: string, text: string): NewEvent => ({ type: 'message', from, text });

export const notice = (text: string): NewEvent => ({ type: 'notice', text });

/** The task, or a later message of the user's. */
export function userTextOf(event: RunEvent): string | undefined {
  if (event.type === 'run.started') return event.task;
  return event.type === 'message' && event.from === 'user' ? event.text : undefined;
}
