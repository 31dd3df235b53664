// What the rest of Longrein may know of a queue: its state, the branches that its tasks have left, and their questions.
import { stateSelector } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';
import type { JsonObject } from '../../util/json.ts';
import { formatTaskMarkdown } from './markdown-report.ts';
import { briefOf } from './prompts.ts';
import { buildTaskReports } from './report.ts';
import type { QueueState } from './state.ts';

export const QUEUE_DRIVER = 'queue';

export const queueState = stateSelector<QueueState>(QUEUE_DRIVER);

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
export function finishedBranches(run: Readonly<RunState>): FinishedBranch[] {
  const own = queueState(run);
  const reports = new Map(buildTaskReports(own).map((report) => [report.name, report]));
  /** By a task's name: the tasks with a branch that it starts from. One that changed nothing passes its own on. */
  const builtOn = new Map<string, string[]>();
  return own.tasks.flatMap((task) => {
    const { name, title, settings, attempt } = task;
    const report = reports.get(name);
    const after = [
      ...new Set(task.after.flatMap((each) => (reports.get(each)?.branch ? each : (builtOn.get(each) ?? [])))),
    ];
    builtOn.set(name, after);
    if (report?.outcome !== 'done' || !report.branch || !attempt?.run) return [];
    const { branch } = report;
    return {
      name,
      branch,
      title,
      task: briefOf(task),
      run: attempt.run,
      after,
      settings,
      report: formatTaskMarkdown(report),
    };
  });
}

/** The ids of the runs of the tasks that wait for an approval. */
export const runsAwaitingApproval = (run: Readonly<RunState>): string[] =>
  queueState(run).tasks.flatMap(({ status, result, attempt }) =>
    status === 'paused' && result?.cause === 'approval' ? (attempt?.run ?? []) : [],
  );
