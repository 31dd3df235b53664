// The contract of a feature. Everything around the loop is one: budgets, permissions, tools, the check, compaction.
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
  /** The feature's own state: what its reducer has made of the events so far. */
  own: Readonly<State>;
  settings: Settings;
  host: Host;
}

/** End the run. `stop` fails it, and `pause` leaves it to be resumed. */
export type Halt = { kind: 'stop' | 'pause'; cause: string; reason: string } & Pick<RunOutcome, 'resetsAt'>;
/** Refuse a call, or an answer. The model is given the reason. */
export type Deny = { kind: 'deny'; reason: string };
/** Ask the model again after a failure. */
export type Retry = { kind: 'retry' };
export type HookVerdict = Halt | Deny | Retry;

export const stop = (cause: string, reason: string): Halt => ({ kind: 'stop', cause, reason });
export const pause = (cause: string, reason: string): Halt => ({ kind: 'pause', cause, reason });
/** A pause for a provider's failure, with the time at which its limit ends, if it has stated one. */
export function pauseUntilReset(failure: Failure, reason: string): Halt {
  const waitMs = 'retryAfterMs' in failure ? failure.retryAfterMs : undefined;
  return { ...pause(failure.kind, reason), ...(waitMs && { resetsAt: Math.ceil(Date.now() + waitMs) }) };
}
export const deny = (reason: string): Deny => ({ kind: 'deny', reason });

/** No verdict means "go on". The events are committed together with whatever follows from the verdict. */
export interface HookResult<Allowed extends HookVerdict = Halt> {
  events?: NewEvent[];
  verdict?: Allowed;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to say need not return anything
type OptionalResult<Allowed extends HookVerdict> = HookResult<Allowed> | void;
export type HookReturn<Allowed extends HookVerdict = Halt> = OptionalResult<Allowed> | Promise<OptionalResult<Allowed>>;

export interface FinishedCall extends ResolvedCall {
  ref: string;
  result: CallResult;
  /** The absolute paths that the call was about. */
  touched: string[];
  /** The URLs that the call opened, by the tool's own account. */
  sources: string[];
}

/** A hook may be cut short by a crash and called again, so it decides from its state what is left to do. */
export interface Hooks<C = HookContext> {
  /** When a process takes the run up: the first time, and on every resume. */
  onStart?(context: C): HookReturn;
  /** Before each step. */
  beforeModel?(context: C): HookReturn;
  /** A request has failed. The run fails too, unless a feature asks for a retry or a pause. */
  onModelFailure?(context: C, failure: Failure): HookReturn<Halt | Retry>;
  beforeTool?(context: C, call: ResolvedCall & { ref: string }): HookReturn<Halt | Deny>;
  /** Wraps a call that has been let through. `run` makes the call; one that is not read-only is made once at most. */
  aroundTool?(context: C, call: ResolvedCall & { ref: string }, run: () => Promise<ToolResult>): Promise<ToolResult>;
  afterTool?(context: C, call: FinishedCall): HookReturn;
  /** Deferred tools that are not known beforehand: all of them for a search, or with `name`, at least the one so called. */
  discover?(context: C, name?: string): Discovery | Promise<Discovery>;
  /** Before any feature asks a model, runs a command or starts a child through its host. */
  beforeAct?(context: C, act: HostAction): HookReturn;
  /** The model has answered. A denial, or any message, sends it back to work. */
  beforeEnd?(context: C): HookReturn<Halt | Deny>;
  /** When the run stops, whatever the outcome. */
  onClose?(context: C, outcome: RunOutcome): HookReturn<never>;
}

export type SettingsFields = Record<string, z.ZodType>;
export type SettingsOf<Fields extends SettingsFields> = z.output<z.ZodObject<Fields>>;

/** What it takes to read a stored run: the settings, the events, and the state that they add up to. */
export interface FeatureDefinition<State = unknown, Fields extends SettingsFields = SettingsFields> {
  name: string;
  settings?: Fields;
  events?: Pick<EventKind<never>, 'type' | 'describe'>[];
  /** The state before any event. It must be plain JSON, since it is stored in checkpoints. Each run gets a copy. */
  initial?: State;
  /** Sees every event once, after `run` has been updated. It may change `own` in place, and must do nothing else. */
  reduce?(own: State, event: RunEvent, run: Readonly<RunState>): State;
  /** The feature's row in the run's report: `text` for people, `value` for programs. */
  report?(own: Readonly<State>): { label: string; text: string; value: Json } | undefined;
}

export interface Feature<State = unknown, Fields extends SettingsFields = SettingsFields>
  extends FeatureDefinition<State, Fields>,
    Hooks<HookContext<State, SettingsOf<Fields>>> {
  /** A section of the system prompt, which is fixed when the run starts. */
  prompt?: string;
  /** Leave out the sections of the system prompt that stand before this one. */
  replacesPrompt?: boolean;
  tools?: (Tool | Relay)[];
  /** What the model must still see, word for word, when older context is dropped. */
  pinned?(own: Readonly<State>): string | readonly string[] | undefined;
  /** Whether a subagent's change to that file of the workspace is to be left out of the merge. */
  guards?(own: Readonly<State>, path: string, isNew: boolean): boolean;
  /** How long `onClose` is waited for: 4 seconds by default, and to its end with `Infinity`. */
  closeTimeoutMs?: number;
}

/** Infers the types of the feature's state and settings, and erases them so that different features fit one list. */
export const defineFeature = <State = undefined, Fields extends SettingsFields = Record<never, never>>(
  feature: Feature<State, Fields>,
): Feature => feature as unknown as Feature;

/** A typed way to read a feature's state from outside it. A feature exports its selector from its `contract.ts`. */
export const stateSelector =
  <State>(name: string) =>
  (run: Pick<RunState, 'own'>): Readonly<State> =>
    run.own[name] as State;

export interface EventKind<Data, Type extends FeatureEvent['type'] = FeatureEvent['type']> {
  /** Make an event of this kind. */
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
