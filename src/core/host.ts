// What the runtime lends to a feature. Asking a model and running a command are journaled, and other features can veto them.
import type { Tree } from './children.ts';
import type { Note } from './context.ts';
import type { Draft, RunEvent } from './events.ts';
import type { Halt } from './feature.ts';
import type { Answer, CacheScope, Database, Letter, Outputs, Question } from './journal.ts';
import type { JsonObject } from './json.ts';
import type { Model, ModelResult, Prompt, Purpose } from './model.ts';
import type { WorkspaceSecrets } from './secrets/masker.ts';
import type { Discovery, Relay, Tool, ToolResult } from './tool.ts';
import type { CleanRoom, CommandEnd, Workspace } from './workspace.ts';

export type Act =
  | { kind: 'ask'; by: string; purpose: Purpose; model: string }
  | { kind: 'command'; by: string; command: string; label?: string }
  | { kind: 'child'; by: string; label: string };

/** In bytes, for the two `streams` together. */
export const LARGEST_STREAMS = 16e6;

export interface RunOptions {
  timeoutMs: number;
  /** Tells people that it is running. */
  label?: string;
  /** For its stdin. With this, `streams` has its two outputs apart. */
  input?: JsonObject | string;
  env?: Record<string, string>;
  /** What it leaves running stays until `stop` is called, or the run ends. */
  lingers?: boolean;
  /** Run it there, and not beside the model's commands. */
  room?: CleanRoom;
  /** Shell lines that run first. They are left out of the record, which shows the command as it was given. */
  prelude?: string;
  /** Longrein's own command, which runs none of the project's code. No env files are looked for before it. */
  isInternal?: boolean;
}

export interface Ran {
  ref: string;
  end: CommandEnd;
  output: string;
  /** Whether a process that it started was still running when it exited. */
  hasLeftProcesses: boolean;
  streams?: { stdout: string; stderr: string };
  stop(): Promise<void>;
}

export interface Host {
  workspace: Workspace;
  outputs: Outputs;
  /** Every tool of the run, deferred ones too. */
  tools: readonly (Tool | Relay)[];
  /** Fires when the run is told to stop. The waits below then throw. */
  signal: AbortSignal;
  tree: Tree;

  /** Commit events now, and durably. It is for work that goes on for long between two hooks. */
  record(...events: Draft[]): Promise<void>;
  /** What the features have beyond `tools`. */
  discover(): Promise<Required<Discovery>>;
  /** The run's model, or the one named. */
  model(id?: string): Promise<Omit<Model, 'ask'>>;
  /** What every feature has pinned. */
  pinned(): Note[];
  /** Whether any feature guards that file. */
  isGuarded(path: string, isNew: boolean): boolean;
  /** The stored events after number `seq`, for an index that follows the run. A hook that wants the past keeps state. */
  history(seq: number): AsyncIterable<RunEvent>;
  /** A database for what can be worked out again, kept for the run, its tree, or all the runs of its workspace. */
  cache(name: string, scope: CacheScope): Database;

  /** Ask the run's model, or the one named. What it costs counts towards the run's totals. */
  ask(purpose: Exclude<Purpose, 'step'>, prompt: Prompt, model?: string): Promise<ModelResult>;
  /** Run a command in the workspace's root. `output` has both ends of it; all of it is stored under `ref`. */
  run(command: string, options: RunOptions): Promise<Ran>;
  /** Make a read-only call, if the hooks let it through. `ref` must be the same when a resumed run makes it again. */
  call(ref: string, name: string, input: JsonObject): Promise<ToolResult>;
  /** HTTP through the user's proxy. What the model chooses must first pass `workspace.refusal`. */
  http: typeof fetch;
  /** Ask the user at the terminal. Nothing, if nobody is there or answers. */
  confirm(question: Question, signal: AbortSignal): Promise<Answer | undefined>;
  /** What the user has allowed for good in this project. */
  project: { grants(): string[]; grant(grants: string[]): void };
  /** Events and outputs are masked by themselves. This is for what a feature stores elsewhere. */
  mask(text: string): string;
  secrets: WorkspaceSecrets;
  /** It throws when `signal` fires, which is the run's by default. */
  wait(ms: number, signal?: AbortSignal): Promise<void>;
  /** End the run once `ms` have passed, in the middle of a command or a request if need be. */
  haltAfter(ms: number, verdict: Halt): void;
  /** What other processes have sent to the run since the letter numbered `after`. */
  inbox(after: number): Promise<Letter[]>;
}

/** Tools can be switched off, and the model should not be sent to one that is. */
export const offers = ({ tools }: Host, name: string): boolean => tools.some((tool) => tool.name === name);
