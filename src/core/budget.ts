// The limit on cost that holds where the user has set none.

/** In US dollars: for a run with all its children, and in a project for each feature. */
export const DEFAULT_MAX_COST = 50;

/** In US dollars: for a whole queue, and for each of its tasks. */
export const DEFAULT_MAX_QUEUE_COST = 100;
export const DEFAULT_TASK_COST = 25;
export const DEFAULT_TASK_TIME = '4h';

/** A part of a tree's work that has the default limit to itself, such as one feature of a project. */
export type BudgetScope = {
  /** The scope's name in messages, as in "the feature login". */
  name: string;
  /** What earlier runs have spent in this scope, in US dollars. */
  spent: number;
  /** The scope is a task of a queue, so `--task-cost` limits it. */
  isTask?: boolean;
};
