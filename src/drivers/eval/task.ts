// A task of an eval suite, independent of the format that it was read from.
import type { Host } from '../../core/host.ts';
import type { Memory } from '../../memory/memory.ts';
import type { JsonObject } from '../../util/json.ts';

export interface EvalTask {
  name: string;
  /** The tasks of one group run in order and share a memory. Statistics count them as one task. */
  group: string;
  /** `evolve` judges candidates on held-out tasks, and never shows one to the model that proposes changes. */
  isHeldOut: boolean;
  instruction: string;
  timeoutMs: number;
  /** Why Longrein cannot run the task on any machine. */
  unsupported?: string;
  image?: TaskImage;
  /** The workspace's path inside a container. */
  workdir?: string;
  /** The task's files use container paths, such as /tests, so the sandbox must provide them. */
  needsContainerPaths?: boolean;
  /** Directories that would give the answer away, and which the sandbox hides. */
  hidden?: string[];

  /** Fills the empty workspace. */
  fillWorkspace(work: string, host: Host): Promise<void> | void;
  /** Stores what the agent should remember when it starts. */
  seedMemory?(memory: Memory): Promise<void>;
  /** A command that runs in the workspace before the agent starts. */
  setup?: string;
  /** The workspace is made a git repository with one commit. */
  isRepository?: boolean;
  /** The check that the agent is given. It never sees `tests`. */
  verify?: string;

  tests?: TaskScript;
  solution?: TaskScript;
  /**
   * For a benchmark that is graded elsewhere. What is submitted is the output of `command`, or else the agent's answer.
   */
  prediction?: { command?: string; format(text: string, model: string): JsonObject };
}

export interface TaskImage {
  /** The image to pull. */
  name?: string;
  /** The directory to build the image from, if it has no name. */
  context?: string;
  /** The task cannot run without the image. */
  isNeeded: boolean;
  cpu?: number;
  memory?: string;
}

export interface TaskScript {
  file: string;
  timeoutMs: number;
}

export const DEFAULT_TASK_TIMEOUT_MS = 1_800_000;
