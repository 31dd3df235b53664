// The report of a queue, as data and as text: a row for each task, those that need the user first.
import { formatProof } from '../../checks/events.ts';
import { formatDuration } from '../../util/duration.ts';
import { formatDollars, formatList, formatNumber, oneLine, pluralize } from '../../util/text.ts';
import type { SavedWork, TaskResult } from './events.ts';
import { findSkipped } from './schedule.ts';
import { hasUnreadMessages, type QueueState, type TaskRecord, totalsOf } from './state.ts';

const MAX_LISTED_QUESTIONS = 5;

/** In the order of the report. A task that is `begun` is at work, or was when the queue stopped. */
const OUTCOMES = ['paused', 'failed', 'skipped', 'begun', 'done', 'waiting'] as const;

export type TaskReport = {
  name: string;
  title: string;
  outcome: (typeof OUTCOMES)[number];
  cause?: string;
  reason?: string;
  /** The id of the task's last run. */
  run?: string;
  after: string[];
  answer?: string;
  steps: number;
  elapsedMs: number;
  cost?: number;
} & Partial<SavedWork> &
  Pick<TaskResult, 'proof' | 'review' | 'testFiles' | 'changedTests' | 'notes'>;

function reportOn(task: TaskRecord, failedBefore: string | undefined): TaskReport {
  const { name, title, status, after, attempt, saved } = task;
  // A task that has been sent back is not done, although its new run has not begun.
  const isSentBack = status === 'done' && hasUnreadMessages(task);
  const result = status === 'begun' || isSentBack ? undefined : task.result;
  const { cause, reason, answer, proof, review, testFiles = [], changedTests = [], notes = [] } = result ?? {};
  const outcome = isSentBack ? 'waiting' : status;
  const report = {
    name,
    title,
    outcome,
    cause,
    reason,
    run: attempt?.run,
    after,
    ...saved,
    answer,
    proof,
    review,
    testFiles,
    changedTests,
    notes,
    ...totalsOf(task),
  };
  if (!failedBefore) return report;
  return {
    ...report,
    outcome: 'skipped',
    cause: 'after-failed',
    reason: `It comes after ${failedBefore}, which failed.`,
  };
}

/** A task that is done still needs a closer look if nothing proves it, or if there is anything to note. */
const isPlain = ({ proof, review, changedTests, notes }: TaskReport): boolean =>
  proof?.proved === true && review !== 'undecided' && !changedTests.length && !notes.length;

export function buildTaskReports(own: Readonly<QueueState>): TaskReport[] {
  const skipped = findSkipped(own);
  const rankOf = (task: TaskReport): number => 2 * OUTCOMES.indexOf(task.outcome) + Number(isPlain(task));
  return own.tasks.map((task) => reportOn(task, skipped.get(task.name))).sort((a, b) => rankOf(a) - rankOf(b));
}

/** As in "1 failed, 2 done". */
export const formatTally = (tasks: TaskReport[]): string =>
  OUTCOMES.flatMap((outcome) => {
    const count = tasks.filter((task) => task.outcome === outcome).length;
    return count ? `${formatNumber(count)} ${outcome}` : [];
  }).join(', ');

export const formatTaskProof = ({ proof }: Pick<TaskResult, 'proof'>): string =>
  proof ? formatProof(proof) : 'No check has judged the work.';

export function formatTaskFigures({ size, review, steps, elapsedMs, cost }: TaskReport): string {
  const figures = [
    size && `${pluralize(size.files, 'file')} (+${formatNumber(size.added)} -${formatNumber(size.deleted)})`,
    review === 'accepted' && 'reviewed',
    steps > 0 && `${pluralize(steps, 'step')} in ${formatDuration(elapsedMs)}`,
    cost !== undefined && formatDollars(cost),
  ];
  return figures.filter(Boolean).join(', ');
}

/** The sentences on a task's work: why it is not done, or what shows that it is, and what to look at. */
export function describeTask(task: TaskReport): string[] {
  const { outcome, reason, branch, review, testFiles, changedTests, notes } = task;
  const isDone = outcome === 'done';
  return [
    !isDone && reason,
    isDone && !branch && 'It has changed nothing, so it has no branch.',
    isDone && formatTaskProof(task),
    isDone && review === 'undecided' && 'Not reviewed: the reviewer gave no verdict.',
    testFiles.length > 0 && `Test files touched: ${formatList(testFiles, 6)}`,
    ...changedTests.map(({ what, outcome: verdict }) => `Check edit, ${verdict}: ${what}`),
    ...notes,
  ].filter((line) => typeof line === 'string');
}

/** The commands with which the user can go on from here. */
export function nextSteps(id: string, tasks: TaskReport[]): string[] {
  const questions = tasks.filter(({ outcome, cause }) => outcome === 'paused' && cause === 'approval');
  const example = tasks.find(({ outcome }) => ['paused', 'failed', 'done'].includes(outcome));
  const hasBranches = tasks.some(({ outcome, branch }) => outcome === 'done' && branch);
  return [
    ...questions
      .slice(0, MAX_LISTED_QUESTIONS)
      .map(({ name, run }) => `To approve what ${name} asks: longrein approve ${run}`),
    ...(hasBranches ? [`To land what is done: longrein merge ${id}`] : []),
    ...(example ? [`To send a task back: longrein resume ${id} "${example.name}: MESSAGE"`] : []),
  ];
}

export function formatTaskReports(id: string, tasks: TaskReport[]): string {
  const lines = tasks.flatMap((task) => {
    const { outcome, name, branch, run } = task;
    const figures = [formatTaskFigures(task), run && `run ${run}`].filter(Boolean).join(', ');
    const details = [...describeTask(task).map((line) => oneLine(line, 600)), figures].filter(Boolean);
    return [`${outcome.padEnd(8)}${branch ?? name}`, ...details.map((line) => ' '.repeat(8) + line)];
  });
  return [formatTally(tasks), ...lines, ...nextSteps(id, tasks)].join('\n');
}
