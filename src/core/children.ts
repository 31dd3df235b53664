// The one primitive for work that is larger than a run: a run starts others, its children, and they form a tree.
//
// All that passes between a parent and a child is JSON, so that a child need not be in its parent's process.

import { UsageError } from '../util/errors.ts';
import type { Json, JsonObject } from '../util/json.ts';
import type { BudgetScope } from './budget.ts';
import type { RunOutcome } from './events.ts';
import type { Usage } from './model.ts';
import type { Mount } from './workspace.ts';

/** What a child is held to, beyond its task and settings. It is fixed when the child starts. */
export type ChildOptions = {
  /** Its name for people. */
  label: string;
  /** A last section of the system prompt. */
  prompt?: string;
  /** Lists of patterns. A tool must be on every list, so a parent can only narrow what it has. */
  tools?: string[][];
  /** A command that starts the servers that it, and each of its checks, needs. */
  setup?: string;
  /** It works in another folder than its parent, such as a worktree. The runtime fills this in. */
  hasOwnFolder?: boolean;
  /** Its answer goes to its parent first, who may send it back. */
  isJudged?: boolean;
  /** It may tell its parent of missing data, and ask for further work. */
  mayReportGaps?: boolean;
  /** The programs that its check runs are what it is there to write. */
  isBuilding?: boolean;
  /** What a reviewer of its work is given as the task, where `task` holds the words of other models too. */
  brief?: string;
  /** What the job's other checks rest on: globs, and parts of files. A change to one goes to a reviewer. */
  otherChecks?: { files: string[]; entries: { file: string; keys: string[] }[] };
  /** Its place in a team. `shared` is the folder that its work ends up in. */
  member?: { name: string; depth: number; shared: string };
  /** The default limit on cost counts what it and its helpers spend, and not the whole tree. */
  budgetScope?: BudgetScope;
  apart?: Isolation;
};

/** For a child that is being measured. It starts as a user's run would, and gets nothing of its parent's work or of what the user has installed. */
export type Isolation = {
  /** In place of the data folder, for its memory. */
  home: string;
  /** They hold for its helpers too. */
  hidden: string[];
  /** These are its own. */
  mounts: Mount[];
  /** With its helpers. It fails when it reaches one. */
  maxSteps?: number;
  maxCost?: number;
};

/** Whether the run does a part of another's work. */
export const isSubtask = (terms: ChildOptions | undefined): boolean => terms !== undefined && !terms.apart;

export interface Child {
  /** Names it among its parent's children. With a key that was used before, that child goes on, or gives its result again. */
  key: string;
  task: string;
  terms: ChildOptions;
  /** The name of its driver. The model loop by default. */
  driver?: string;
  /** In place of the parent's. */
  settings?: JsonObject;
  /** The parent's by default. */
  folder?: string;
  /** Of running time. It then fails with the cause `timeout`. */
  timeoutMs?: number;
  /** Cancels this child alone. */
  signal?: AbortSignal;
  /** Answers the child's `tree.askParent`. After a crash the same request may come again. */
  onRequest?(request: JsonObject, signal: AbortSignal): Promise<Json>;
}

export interface ChildResult extends RunOutcome {
  id: string;
  answer: string;
  steps: number;
  spend: Spend;
  elapsedMs: number;
  /** What its features report, by their names. */
  findings: JsonObject;
}

/** Of a run and all below it. */
export interface Spend {
  runs: number;
  steps: number;
  usage: Usage;
  cost?: number;
}

/** What a parent knows of a child. Without an `ending` it is at work, or was when the process died. */
export interface ChildRecord {
  id: string;
  label: string;
  ending?: RunOutcome;
  spend?: Spend;
}

/** A child that has ended so is not resumed with its parent. */
export const isFinal = (ending: RunOutcome | undefined): boolean =>
  ending?.outcome === 'done' || ending?.outcome === 'failed' || ending?.cause === 'cancelled';

export interface RunTree {
  /**
   * Run a child to its end, under the tree's one budget and with no more rights than this run has. A failure is a result.
   * A child that pauses takes the whole tree with it, and then this throws.
   */
  run(child: Child): Promise<ChildResult>;
}

/** A child's id is its parent's, a dash, and the number of the event that started it. */
export const rootOf = (id: string): string => id.replace(/-.*/, '');
export const depthOf = (id: string): number => id.split('-').length - 1;

/** `action` completes "can be", as in "resumed". */
export function refuseChild({ id }: { id: string }, action: string): void {
  if (depthOf(id)) throw new UsageError(`Run ${id} is a part of run ${rootOf(id)}, and only that can be ${action}.`);
}

export const sumOf = (all: Spend[]): Spend =>
  all.reduce((sum, { runs, steps, usage, cost }) => ({
    runs: sum.runs + runs,
    steps: sum.steps + steps,
    usage: {
      input: sum.usage.input + usage.input,
      cacheRead: sum.usage.cacheRead + usage.cacheRead,
      cacheWrite: sum.usage.cacheWrite + usage.cacheWrite,
      output: sum.usage.output + usage.output,
    },
    cost: cost === undefined ? sum.cost : (sum.cost ?? 0) + cost,
  }));

/** Like `Promise.all`, but one that throws does not cut the others short. */
export async function allOf<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
