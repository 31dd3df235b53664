// How a feature acts on the world. Asking a model and running a command are journaled, and other features can veto them.

import type { JsonObject } from '../util/json.ts';
import type { RunTree } from './children.ts';
import type { NewEvent } from './events.ts';
import type { Outputs } from './journal.ts';
import type { ModelResult, Prompt, Purpose } from './model.ts';
import type { ToolResult } from './tool.ts';
import type { CleanRoom, CommandEnd, Workspace } from './workspace.ts';

export type HostAction =
  | { kind: 'ask'; by: string; purpose: Purpose; model: string }
  | { kind: 'command'; by: string; command: string; label?: string }
  | { kind: 'child'; by: string; label: string }
  /** A step of another agent, which may change any file. */
  | { kind: 'step'; by: string; label: string };

/** For `stdout` and `stderr` together. */
export const MAX_STREAMS_BYTES = 16e6;

export interface RunOptions {
  timeoutMs: number;
  /** A line that tells the user that the command is running. */
  label?: string;
  /** The command's stdin. With this, the result's `streams` has stdout and stderr separately. */
  input?: JsonObject | string;
  env?: Record<string, string>;
  /** What the command leaves running stays until `stop` is called, or the run ends. */
  keepAlive?: boolean;
  /** Run the command in this clean room, and not in the sandbox of the model's commands. */
  room?: CleanRoom;
  /** Shell lines that run first. They are left out of the record, which shows the command as it was given. */
  prelude?: string;
  /** Longrein's own command, which runs none of the project's code. The scan for new secrets before it is skipped. */
  isInternal?: boolean;
}

export interface CommandResult {
  ref: string;
  end: CommandEnd;
  output: string;
  /** Whether a process that the command started was still running when it exited. */
  hasLeftProcesses: boolean;
  streams?: { stdout: string; stderr: string };
  stop(): Promise<void>;
}

export interface Host {
  workspace: Workspace;
  outputs: Outputs;
  /** Fires when the run is told to stop. The methods below then throw. */
  signal: AbortSignal;
  tree: RunTree;

  /** Commit events now, and durably. It is for work that goes on for long between two hooks. */
  record(...events: NewEvent[]): Promise<void>;
  /** Ask the run's model, or the one named. What it costs counts towards the run's totals. */
  ask(purpose: Exclude<Purpose, 'step'>, prompt: Prompt, model?: string): Promise<ModelResult>;
  /** Run a command in the workspace's root. `output` has both ends of it; all of it is stored under `ref`. */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /** Make a read-only call, if the hooks let it through. `ref` must be the same when a resumed run makes it again. */
  call(ref: string, name: string, input: JsonObject): Promise<ToolResult>;
  /** Sleep. It throws when `signal` fires, which is the run's by default. */
  wait(ms: number, signal?: AbortSignal): Promise<void>;
}
