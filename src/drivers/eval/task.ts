// A task of a suite, whatever format it came in.
import type { Host } from '../../core/host.ts';
import type { Memory } from '../../memory/memory.ts';
import type { JsonObject } from '../../util/json.ts';

export interface Task {
  name: string;
  /** The tasks of one group run in order and share a memory, and statistics take them as one. */
  group: string;
  /** `evolve` judges by it, and never shows it to the model that proposes. */
  isHeldOut: boolean;
  instruction: string;
  timeoutMs: number;
  /** Why it cannot run anywhere. */
  unsupported?: string;
  image?: Image;
  /** The workspace's name in a container, and whether the task's files use such names. */
  workdir?: string;
  needsAliases?: boolean;
  /** Folders that give its answer away. */
  hidden?: string[];

  /** Fills the empty workspace. */
  fill(work: string, host: Host): Promise<void> | void;
  remember?(memory: Memory): Promise<void>;
  /** A command for the workspace, before the agent. */
  setup?: string;
  isRepository?: boolean;
  /** The check that the agent knows of. */
  verify?: string;

  tests?: Script;
  solution?: Script;
  /** For a benchmark that is judged elsewhere. `command` prints what is to be handed in, in place of the answer. */
  prediction?: { command?: string; of(text: string, model: string): JsonObject };
}

export interface Image {
  /** One to pull, or else the folder to build it from. */
  name?: string;
  context?: string;
  isNeeded: boolean;
  cpu?: number;
  memory?: string;
}

export interface Script {
  file: string;
  timeoutMs: number;
}

export const DEFAULT_TASK_MS = 1_800_000;
