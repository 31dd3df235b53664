// The contract of a feature: everything around the loop is one.
import type * as z from 'zod';
import type { Json } from '../util/json.ts';
import type { ResolvedCall } from './calls.ts';
import type { CallResult, FeatureEvent, NewEvent, RunEvent, RunOutcome } from './events.ts';
import type { Host, HostAction } from './host.ts';
import type { Failure } from './model.ts';
import type { RunState } from './state.ts';
import type { Discovery, Relay, Tool, ToolResult } from './tool.ts';

export interface HookContext<State = unknown, Settings = unknown> {
  run: Readonly<RunState>;
  /** What the feature's reducer has made of the events so far. */
  own: Readonly<State>;
  settings: Settings;
  host: Host;
}

/** End the run: as failed, or so that it is expected to be resumed. */
export type Halt = { kind: 'stop' | 'pause'; cause: string; reason: string };
/** Refuse a call, or an answer. The model is given the reason. */
export type Deny = { kind: 'deny'; reason: string };
/** Ask the model again after a failure. */
export type Retry = { kind: 'retry' };
export type HookVerdict = Halt | Deny | Retry;

export const stop = (cause: string, reason: string): Halt => ({ kind: 'stop', cause, reason });
export const pause = (cause: string, reason: string): Halt => ({ kind: 'pause', cause, reason });
export const deny = (reason: string): Deny => ({ kind: 'deny', reason });

/** No verdict means "go on". The events and what follows from the verdict are committed together. */
export interface HookResult<Allowed extends HookVerdict = Halt> {
  events?: NewEvent[];
  verdict?: Allowed;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to say need not return anything
type HookReturn<Allowed extends HookVerdict = Halt> = HookResult<Allowed> | void | Promise<HookResult<Allowed> | void>;

export interface FinishedCall extends ResolvedCall {
  ref: string;
  result: CallResult;
  touched: string[];
}

/** A hook may be cut short by a crash and called again, so it decides from its state what is left to do. */
export interface Hooks<C = HookContext> {
  /** When a process takes the run up, the first time and on every resume. */
  onStart?(context: C): HookReturn;
  beforeModel?(context: C): HookReturn;
  /** The run fails unless a feature says otherwise. */
  onModelFailure?(context: C, failure: Failure): HookReturn<Halt | Retry>;
  beforeTool?(context: C, call: ResolvedCall & { ref: string }): HookReturn<Halt | Deny>;
  /** Gives the result of a call that has been let through. `run` makes the call, and a call that is not read-only only once. */
  aroundTool?(context: C, call: ResolvedCall & { ref: string }, run: () => Promise<ToolResult>): Promise<ToolResult>;
  afterTool?(context: C, call: FinishedCall): HookReturn;
  /** Deferred tools that are not known beforehand: all of them for a search, or with `name`, at least the one so called. */
  discover?(context: C, name?: string): Discovery | Promise<Discovery>;
  /** Before a feature, this one or another, asks a model or runs a command through its host. */
  beforeAct?(context: C, act: HostAction): HookReturn;
  /** The model has answered. A denial, or any message, sends it back to work. */
  beforeEnd?(context: C): HookReturn<Halt | Deny>;
  /** However the run ended, once its commands have been ended. */
  onClose?(context: C, ending: RunOutcome): HookReturn<never>;
}

/** How a program ends. */
export type Conclusion = { kind: 'done'; answer: string; reason: string } | Halt;

type Shape = Record<string, z.ZodType>;

export interface Feature<State = unknown, Fields extends Shape = Shape>
  extends Hooks<HookContext<State, z.output<z.ZodObject<Fields>>>> {
  name: string;
  /** A section of the system prompt, which is fixed when the run starts. */
  prompt?: string;
  /** Leave out the sections that stand before it. */
  replacesPrompt?: boolean;
  tools?: (Tool | Relay)[];
  settings?: Fields;
  events?: Pick<EventKind<never>, 'type' | 'describe'>[];
  /** Plain JSON: it is stored in checkpoints. Each run gets a copy. */
  initial?: State;
  /** Sees every event once, after `run` has. It may change `own` in place, and must do nothing else. */
  reduce?(own: State, event: RunEvent, run: Readonly<RunState>): State;
  /** What the model must still see, word for word, when older context is dropped. */
  pinned?(own: Readonly<State>): string | readonly string[] | undefined;
  /** Whether a helper's change to that file of the workspace is to be left out of the merge. */
  guards?(own: Readonly<State>, path: string, isNew: boolean): boolean;
  /** Drives a run that names this feature, in a model's place. Like a hook, it goes on from its state after a crash. */
  program?(context: HookContext<State, z.output<z.ZodObject<Fields>>>): Promise<Conclusion>;
  /** The other features that such a run needs for itself. The rest are for its children. */
  uses?: string[];
  /** Its children are many and alike: a terminal shows only its own events, and `--json` ends with its report. */
  tallies?: boolean;
  /** How long `onClose` is waited for: 4 seconds by default, and with `Infinity` to its end. */
  closeTimeoutMs?: number;
  /** The feature's row in the run's report: `text` for people, `value` for programs. */
  report?(own: Readonly<State>): { label: string; text: string; value: Json } | undefined;
}

/** Infers the types of the feature's state and settings, and erases them so that unlike features fit one list. */
export const defineFeature = <State = undefined, Fields extends Shape = Record<never, never>>(
  feature: Feature<State, Fields>,
): Feature => feature as unknown as Feature;

export interface EventKind<Data, Type extends FeatureEvent['type'] = FeatureEvent['type']> {
  /** Make such an event. */
  (data: Data): NewEvent;
  type: Type;
  is(event: RunEvent): event is RunEvent & { data: Data; type: Type };
  /** One line for people, or nothing if the event is mere bookkeeping. */
  describe(event: FeatureEvent): string | undefined;
}

export function defineEvent<Data, Type extends FeatureEvent['type']>(
  type: Type,
  schema: z.ZodType<Data>,
  line?: (data: Data) => string | undefined,
): EventKind<Data, Type> {
  return Object.assign((data: Data): NewEvent => ({ type, data: schema.parse(data) }), {
    type,
    is: (event: RunEvent): event is RunEvent & { data: Data; type: Type } => event.type === type,
    describe: (event: FeatureEvent) => line?.(event.data as Data),
  });
}

/** The last features to have their say, such as the check, have the most to report, and come first. */
export const findingsOf = (
  state: Readonly<RunState>,
  features: readonly Feature[],
): { name: string; label: string; text: string; value: Json }[] =>
  features.toReversed().flatMap(({ name, report }) => {
    const finding = report?.(state.own[name] as object);
    return finding ? [{ name, ...finding }] : [];
  });
