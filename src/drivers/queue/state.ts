// A queue's state: where each task stands, and what keeps tasks from starting.
import type { Spend } from '../../core/children.ts';
import type { RunEvent } from '../../core/events.ts';
import type { RunState } from '../../core/state.ts';
import { CARRY_OVER_CUT_SHORT } from '../../features/queued-task/contract.ts';
import type { JsonObject } from '../../util/json.ts';
import {
  attemptBegun,
  attemptEnded,
  attemptResumed,
  inboxRead,
  type QueueTask,
  questionAnswered,
  queueListed,
  type SavedWork,
  type TaskResult,
  taskSentBack,
  tasksAdded,
} from './events.ts';
import { createNamer } from './names.ts';

/**
 * Whether the pause would meet every task that uses the same model. A server error that states no reset may come from
 * this task's request alone.
 */
export const isProviderLimit = ({ outcome, cause, resetsAt }: TaskResult): boolean =>
  outcome === 'paused' && (['out-of-credit', 'usage-limit'].includes(cause) || (cause === 'transient' && !!resetsAt));

/** After this many tasks in a row have paused for server errors, the provider counts as down. */
const MAX_OUTAGES_IN_A_ROW = 3;
/** A pause with one of these causes would meet every task. */
const QUEUE_CAUSES = ['max-cost', 'max-steps', 'storage'];
/** A failure with one of these causes is no fault of the work, so a resume tries the task again. */
const START_CAUSES = ['settings', 'wrong-request', 'worktree', 'error', 'agent-failed'];
/** After this many tasks could not start, and none could, those with the same model, set-up and check are held. */
const MAX_FAILED_STARTS = 3;
/** A reset that is stated for the past must not lead to a stream of requests. */
const MIN_HOLD_MS = 2000;
const TASK_LIMITS = ['taskCost', 'taskSteps', 'taskTime'];

/** One run at a task. A task gets another when the user sends it back. */
export interface TaskAttempt {
  number: number;
  base: string;
  earlierWork?: string;
  /** How many of the user's messages it was given. */
  messages: number;
  /** How the attempt before it ended. */
  previous?: Pick<TaskResult, 'outcome' | 'reason' | 'answer'>;
  run?: string;
  spend?: Spend;
}

export interface TaskRecord extends QueueTask {
  status: 'waiting' | 'begun' | TaskResult['outcome'];
  /** It has paused or failed, and is to go on. */
  isDue?: boolean;
  messages: string[];
  attempt?: TaskAttempt;
  /** The worktree that it holds, with the dependencies that are taken out of it. */
  worktree?: { slot: number; isAllSaved: boolean; removed: string[] };
  result?: TaskResult;
  saved?: SavedWork;
  /** The totals of its attempts before the last. */
  earlier: { steps: number; elapsedMs: number; cost?: number };
}

/** Why some tasks do not start. Without `until`, it lasts until the queue is resumed. */
export interface QueueHold {
  cause: string;
  reason: string;
  until?: number;
}

export interface QueueState {
  id: string;
  base: string;
  tasks: TaskRecord[];
  /** The place of each task in `tasks`, by its name with "/" in front, so that no name can be a key such as `__proto__`. */
  places: Record<string, number>;
  /** By the keys of `holdKeys`. */
  holds: Record<string, QueueHold>;
  /** By the key for a model, set-up and check. Absent before the first attempt, and 0 once one has started. */
  failedStarts: Record<string, number>;
  /** By the key for a model: how many tasks in a row have paused for server errors. */
  outages: Record<string, number>;
  /** Worktrees with work that is on no branch, whose task is over. They are never used again, nor removed. */
  keptSlots: number[];
  /** The names that the tasks of the latest requests to add have got. */
  added: { request: string; names: string[] }[];
  lastInboxNumber: number;
  /** The limits for each task, as the queue has them. */
  limits: JsonObject;
  /** The last turn has ended by itself, so the user has seen its failures. */
  hasReported?: boolean;
}

export const initial: QueueState = {
  id: '',
  base: '',
  tasks: [],
  places: {},
  holds: {},
  failedStarts: {},
  outages: {},
  keptSlots: [],
  added: [],
  lastInboxNumber: 0,
  limits: {},
};

export function taskNamed(own: Readonly<QueueState>, name: string): TaskRecord | undefined {
  return own.tasks[own.places[`/${name}`] ?? -1];
}

/** The key of an attempt's child run. */
export const keyOf = (name: string, attempt: number): string => `${attempt} ${name}`;

export const hasUnreadMessages = ({ messages, attempt }: TaskRecord): boolean =>
  messages.length > (attempt?.messages ?? 0);

/** The keys of the holds that apply to a task. */
export const holdKeys = ({ settings: { model, setup, verify } }: QueueTask) => ({
  queue: 'all',
  provider: JSON.stringify([model]),
  start: JSON.stringify([model, setup, verify]),
});

export function reduce(own: QueueState, event: RunEvent, run: Readonly<RunState>): QueueState {
  if (run.driver !== 'queue') return own;
  if (event.type === 'run.started') Object.assign(own, { id: run.id, limits: pickLimits(run.settings) });
  if (event.type === 'run.resumed') reopen(own, run);
  if (event.type === 'run.ended') own.hasReported = event.outcome !== 'interrupted';
  if (event.type === 'child.started' || event.type === 'child.ended') {
    const attempt = taskNamed(own, event.key.replace(/^\d+ /, ''))?.attempt;
    if (attempt) Object.assign(attempt, { run: event.child }, 'spend' in event && { spend: event.spend });
  }
  if (queueListed.is(event)) {
    own.base = event.data.base;
    addTasks(own, event.data.tasks);
  }
  if (tasksAdded.is(event))
    own.added = [...own.added.slice(-20), { request: event.data.request, names: addTasks(own, event.data.tasks) }];
  if (inboxRead.is(event)) own.lastInboxNumber = event.data;
  if (questionAnswered.is(event)) {
    // The answer can arrive before the pause is on record.
    const task = own.tasks.find(({ attempt }) => `${event.data.run}-`.startsWith(`${attempt?.run}-`));
    if (task?.worktree) task.isDue = true;
  }
  applyTaskEvent(own, event);
  return own;
}

function applyTaskEvent(own: QueueState, event: RunEvent): void {
  const isOfTask =
    taskSentBack.is(event) || attemptBegun.is(event) || attemptResumed.is(event) || attemptEnded.is(event);
  const task = isOfTask ? taskNamed(own, event.data.name) : undefined;
  if (!task) return;
  if (taskSentBack.is(event)) task.messages.push(event.data.text);
  if (attemptBegun.is(event)) {
    const { slot, base, earlierWork, messages } = event.data;
    const { outcome, reason = '', answer } = task.result ?? {};
    // An attempt that never started has nothing to say about the work.
    const previous = outcome && task.result?.steps ? { outcome, reason, answer } : task.attempt?.previous;
    task.earlier = totalsOf(task);
    task.attempt = { number: (task.attempt?.number ?? 0) + 1, base, earlierWork, messages, previous };
    task.worktree = { slot, isAllSaved: false, removed: [] };
    Object.assign(task, { status: 'begun', isDue: false, result: undefined });
  }
  if (attemptResumed.is(event) && task.worktree) {
    task.worktree = { ...task.worktree, isAllSaved: false, removed: [] };
    Object.assign(task, { status: 'begun', isDue: false });
  }
  if (attemptEnded.is(event)) {
    const { result, saved = task.saved, isAllSaved, removed } = event.data;
    const { outcome, cause } = result;
    // A worktree that could not be made ends no attempt, so the last one's time must not be lost with its result.
    if (task.status !== 'begun') {
      task.earlier = totalsOf(task);
      task.attempt = task.attempt && { ...task.attempt, spend: undefined };
    }
    if (task.worktree && outcome !== 'paused' && !isAllSaved) own.keptSlots.push(task.worktree.slot);
    task.worktree = task.worktree && outcome === 'paused' ? { ...task.worktree, isAllSaved, removed } : undefined;
    Object.assign(task, { status: outcome, result, saved });
    task.isDue = (task.isDue && cause === 'approval') || cause === CARRY_OVER_CUT_SHORT || isProviderLimit(result);
    updateHolds(own, task, result, event.at);
  }
}

/** Returns the names that the tasks get. */
function addTasks(own: QueueState, tasks: QueueTask[]): string[] {
  const claimName = createNamer((name) => Boolean(taskNamed(own, name)));
  const renamed = new Map<string, string>();
  for (const task of tasks) {
    const name = claimName(task.name);
    const after = task.after.map((each) => renamed.get(each) ?? each);
    renamed.set(task.name, name);
    own.places[`/${name}`] = own.tasks.length;
    own.tasks.push({ ...task, name, after, status: 'waiting', messages: [], earlier: { steps: 0, elapsedMs: 0 } });
  }
  return [...renamed.values()];
}

function updateHolds(own: QueueState, task: TaskRecord, result: TaskResult, at: number): void {
  const { outcome, cause, reason, resetsAt, steps } = result;
  const keys = holdKeys(task);
  if (outcome === 'paused' && QUEUE_CAUSES.includes(cause)) own.holds[keys.queue] = { cause, reason };
  const outages = cause === 'transient' ? (own.outages[keys.provider] ?? 0) + 1 : 0;
  own.outages[keys.provider] = outages;
  if (isProviderLimit(result) || outages >= MAX_OUTAGES_IN_A_ROW)
    own.holds[keys.provider] = { cause, reason, until: resetsAt && Math.max(resetsAt, at + MIN_HOLD_MS) };

  // Another agent's first turn counts as a step, even if all that it says is that nobody is signed in.
  const hasStarted = steps > Number(['settings', 'agent-failed'].includes(cause));
  if (hasStarted) own.failedStarts[keys.start] = 0;
  if (hasStarted || !START_CAUSES.includes(cause) || own.failedStarts[keys.start] === 0) return;
  const count = (own.failedStarts[keys.start] ?? 0) + 1;
  own.failedStarts[keys.start] = count;
  if (count >= MAX_FAILED_STARTS) own.holds[keys.start] = { cause, reason };
}

const pickLimits = (settings: JsonObject): JsonObject =>
  Object.fromEntries(TASK_LIMITS.map((name) => [name, settings[name] ?? null]));

function reopen(own: QueueState, run: Readonly<RunState>): void {
  const limits = pickLimits(run.settings);
  // A limit that the user gives at a resume replaces the tasks' own, which could not be raised otherwise.
  const changed = TASK_LIMITS.filter((name) => limits[name] !== own.limits[name]);
  for (const task of own.tasks) {
    task.settings = Object.fromEntries(Object.entries(task.settings).filter(([name]) => !changed.includes(name)));
    const isRetried = task.status === 'failed' && own.hasReported && START_CAUSES.includes(task.result?.cause ?? '');
    task.isDue ||= task.status === 'paused' || isRetried;
  }
  Object.assign(own, { limits, holds: {}, failedStarts: {}, outages: {}, hasReported: false });
}

/** What all the task's attempts have taken. The cost is absent where prices are not known. */
export function totalsOf({ earlier, attempt, result }: TaskRecord): TaskRecord['earlier'] {
  const { steps = 0, cost } = attempt?.spend ?? {};
  return {
    steps: earlier.steps + steps,
    elapsedMs: earlier.elapsedMs + (result?.elapsedMs ?? 0),
    cost: cost === undefined ? earlier.cost : (earlier.cost ?? 0) + cost,
  };
}
