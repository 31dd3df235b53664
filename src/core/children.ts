// The one primitive for work that is larger than a run: a run starts others, its children, and they form a tree.
//
// All that passes between a parent and a child is JSON, so that a child need not be in its parent's process.

import { UsageError } from '../util/errors.ts';
import type { Json, JsonObject } from '../util/json.ts';
import type { BudgetScope } from './budget.ts';
import type { RunOutcome } from './events.ts';
import type { Usage } from './model.ts';
import type { Mount } from './workspace.ts';

/** What a parent fixes for a child when it starts, beyond its task and settings. It is stored, as `terms`. */
export type ChildOptions = {
  /** The child's name in the terminal and in reports. */
  label: string;
  /** A last section of the system prompt. */
  prompt?: string;
  /** Lists of patterns. A tool must be on every list, so a parent can only narrow what it has. */
  tools?: string[][];
  /** A command that starts the servers which the child needs. It is run again for each check. */
  setup?: string;
  /** The child works in another folder than its parent, such as a worktree. The runtime fills this in. */
  hasOwnFolder?: boolean;
  /** The child's answer goes to its parent first, which may send it back. */
  isJudged?: boolean;
  /** The child gets tools to report missing data, and to ask for a follow-up run. */
  mayReportGaps?: boolean;
  /** The child builds a project's feature, so the programs that its check runs may be the very ones that it is to write. */
  isBuilding?: boolean;
  /** The task as a reviewer sees it. It is for a `task` that also holds text by other models, which a reviewer must not read. */
  brief?: string;
  /** What the project's other checks depend on: globs, and parts of files. A change to one goes to a reviewer. */
  otherChecks?: { files: string[]; entries: { file: string; keys: string[] }[] };
  /** Present for a subagent. `shared` is the folder into which its work is merged. */
  member?: { name: string; depth: number; shared: string };
  /** The default limit on cost counts only what the child and its subagents spend, and not the whole tree. */
  budgetScope?: BudgetScope;
  /**
   * Present for a task of a queue. It pauses without its tree, asks nobody at the terminal, and cannot change the branches
   * of the repository. `earlierWork` is a commit that it goes on from, and that is judged together with its own work.
   */
  queued?: { earlierWork?: string };
  /** Present for an isolated child, which is an eval's trial. */
  apart?: Isolation;
};

/** For an eval's trial. It starts as a user's run would, with nothing of its parent's work or of what the user has installed. */
export type Isolation = {
  /** The folder for the trial's memory, in place of the data folder. */
  home: string;
  /** Paths that the sandbox hides from the trial and from its subagents. */
  hidden: string[];
  /** Extra mounts for the trial's sandbox. Its subagents do not inherit them. */
  mounts: Mount[];
  /** Limits for the trial together with its subagents. Reaching one fails the trial, where a user's run would pause. */
  maxSteps?: number;
  maxCost?: number;
};

/** Whether the run does a part of its parent's work. A top run and an eval's trial do not. */
export const isSubtask = (terms: ChildOptions | undefined): boolean => terms !== undefined && !terms.apart;

export interface Child {
  /** Identifies the child within its parent. A key that was used before resumes that child, or returns its result again. */
  key: string;
  task: string;
  terms: ChildOptions;
  /** The name of its driver. The model loop by default. */
  driver?: string;
  /** Settings that override those inherited from the parent. */
  settings?: JsonObject;
  /** The child's workspace. The parent's by default. */
  folder?: string;
  /** A limit on the child's running time. It then fails with the cause `timeout`. */
  timeoutMs?: number;
  /** Cancels this child alone. */
  signal?: AbortSignal;
  /** Answers the child's `askParent`. After a crash the same request may come again. */
  onRequest?(request: JsonObject, signal: AbortSignal): Promise<Json>;
}

export interface ChildResult extends RunOutcome {
  id: string;
  answer: string;
  steps: number;
  spend: Spend;
  elapsedMs: number;
  /** What the child's features report, by their names. */
  findings: JsonObject;
}

/** The totals of a run and all its descendants. */
export interface Spend {
  runs: number;
  steps: number;
  usage: Usage;
  cost?: number;
}

/** What a parent knows of a child. Without an `ending` the child is running, or was running when the process died. */
export interface ChildRecord {
  id: string;
  label: string;
  ending?: RunOutcome;
  spend?: Spend;
}

/** Whether a child with this outcome is over for good. Any other child is resumed when its parent is. */
export const isFinal = (ending: RunOutcome | undefined): boolean =>
  ending?.outcome === 'done' || ending?.outcome === 'failed' || ending?.cause === 'cancelled';

export interface RunTree {
  /**
   * Run a child to its end, under the tree's one budget and with no more rights than this run has. A failure is a result.
   * A child that pauses makes the whole tree pause, and then this throws. Only for a queue's task is a pause a result too.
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

export const sumSpend = (all: Spend[]): Spend =>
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

/** Like `Promise.all`, but it waits for all of the promises before it throws. */
export async function awaitAll<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
