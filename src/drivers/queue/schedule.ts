// Which of a queue's tasks can start, which never will, and how the queue ends.
import type { Conclusion } from '../../core/driver.ts';
import { pause, stop } from '../../core/feature.ts';
import { hasUnreadMessages, holdKeys, type QueueHold, type QueueState, type TaskRecord, taskNamed } from './state.ts';

/** Whether the task has work to do, and its turn has come. */
function isReady(task: TaskRecord, own: Readonly<QueueState>): boolean {
  if (task.status === 'waiting') return task.after.every((name) => isSettled(taskNamed(own, name)));
  if (task.status === 'begun' || task.isDue) return true;
  // A message needs a new run in a new worktree. Where that cannot be had, it waits for a resume.
  return hasUnreadMessages(task) && task.worktree?.isAllSaved !== false && task.result?.cause !== 'worktree';
}

const isSettled = (task: TaskRecord | undefined): boolean => task?.status === 'done' && !hasUnreadMessages(task);

const activeHolds = (task: TaskRecord, { holds }: Readonly<QueueState>, now: number): QueueHold[] =>
  Object.values(holdKeys(task))
    .flatMap((key) => holds[key] ?? [])
    .filter(({ until = Infinity }) => until > now);

/** A task that has a worktree goes first, so that there are no more worktrees than need be. */
export function nextTask(own: Readonly<QueueState>, running: ReadonlySet<string>, now: number): TaskRecord | undefined {
  const canStart = (task: TaskRecord): boolean =>
    isReady(task, own) && !running.has(task.name) && !activeHolds(task, own, now).length;
  return own.tasks.find((task) => task.worktree && canStart(task)) ?? own.tasks.find(canStart);
}

/** Of the holds that keep a ready task from starting, the one that ends first. */
export function nextHold(own: Readonly<QueueState>, now: number): QueueHold | undefined {
  if (!Object.keys(own.holds).length) return undefined;
  const byEnd = (a: QueueHold, b: QueueHold): number => (a.until ?? Number.MAX_VALUE) - (b.until ?? Number.MAX_VALUE);
  return own.tasks
    .filter((task) => isReady(task, own) || (own.holds.all && task.status === 'paused'))
    .flatMap((task) => activeHolds(task, own, now).sort(byEnd).slice(-1))
    .sort(byEnd)[0];
}

/** For each task that comes after one that failed, however indirectly, the name of that one. */
export function findSkipped(own: Readonly<QueueState>): Map<string, string> {
  const skipped = new Map<string, string>();
  for (const { name, status, after } of own.tasks) {
    if (status !== 'waiting') continue;
    const [failed] = after.flatMap((each) =>
      taskNamed(own, each)?.status === 'failed' ? each : (skipped.get(each) ?? []),
    );
    if (failed) skipped.set(name, failed);
  }
  return skipped;
}

/** `hold` is what keeps the remaining tasks from starting. */
export function conclude(own: Readonly<QueueState>, hold: QueueHold | undefined, tally: string): Conclusion {
  const unfinished = own.tasks.filter(({ status }) => status !== 'done');
  if (!unfinished.length) return { kind: 'done', answer: `Tasks: ${tally}.`, reason: 'Every task is done.' };

  const paused = unfinished.filter(({ status }) => status === 'paused');
  const causes = own.tasks.flatMap(({ result }) => result?.cause ?? []);
  if (causes.every((cause) => cause === 'settings') && !paused.length)
    return stop('settings', `No task could start. ${unfinished.find(({ result }) => result)?.result?.reason}`);
  if (hold)
    return {
      ...pause(hold.cause === 'settings' ? 'cannot-start' : hold.cause, `Tasks: ${tally}. ${hold.reason}`),
      resetsAt: hold.until,
    };
  const waitingFor = (paused.find(({ result }) => result?.cause === 'approval') ?? paused[0])?.result;
  return waitingFor ? pause(waitingFor.cause, `Tasks: ${tally}.`) : stop('tasks-failed', `Tasks: ${tally}.`);
}
