// What the rest of Longrein may know of a queue: the branches that its tasks have left.
import type { RunState } from '../../core/state.ts';
import type { JsonObject } from '../../util/json.ts';

export const QUEUE_DRIVER = 'queue';

/** A task that is done, and whose work is on a branch. */
export interface FinishedBranch {
  /** The task's name, which is unique in its queue. */
  name: string;
  branch: string;
  /** One line, and the whole text of the task. */
  title: string;
  task: string;
  /** The id of the run that did the work. */
  run: string;
  /** The names of the tasks whose branches this one starts from. They stand before it. */
  after: string[];
  /** The task's own settings, such as `verify`, `setup` and `model`. They outrank the queue's. */
  settings: JsonObject;
  /** The task's part of the report, in Markdown. */
  report: string;
}

/** In the order in which they can be merged. */
export function finishedBranches(_queue: Readonly<RunState>): FinishedBranch[] {
  return [];
}
