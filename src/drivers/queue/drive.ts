// Drives a queue: starts each task when its turn has come, reads what the user sends meanwhile, and waits out usage limits.
import { availableParallelism, totalmem } from 'node:os';
import pLimit from 'p-limit';
import type { Conclusion } from '../../core/driver.ts';
import { type NewEvent, notice } from '../../core/events.ts';
import { servicesOf } from '../../core/services.ts';
import { formatDuration, parseDuration } from '../../util/duration.ts';
import { pluralize } from '../../util/text.ts';
import { createGitStepRunner } from '../../workspace/git/repository.ts';
import type { QueueContext, QueueDriverContext } from './context.ts';
import { inboxRead, questionAnswered } from './events.ts';
import { openHistoryBackup } from './history-backup.ts';
import { buildTaskReports, formatTally } from './report.ts';
import { runTask } from './run-task.ts';
import { conclude, nextHold, nextTask } from './schedule.ts';
import type { QueueHold } from './state.ts';
import { createWorktreePool } from './worktrees.ts';

const POLL_MS = 300;
const BYTES_PER_TASK = 4e9;

/** A task mostly waits for its model, but its check can take a core or two and gigabytes of memory. */
function defaultConcurrency(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const byCores = Math.max(Math.min(2, availableParallelism()), Math.floor(availableParallelism() / 2));
  return Math.max(1, Math.min(4, byCores, Math.floor(memory / BYTES_PER_TASK)));
}

export async function drive(driverContext: QueueDriverContext): Promise<Conclusion> {
  const { own, host, settings } = driverContext;
  const runStep = createGitStepRunner(host);
  const oneAtATime = pLimit(1);
  const context: QueueContext = { ...driverContext, runGitStep: (...args) => oneAtATime(() => runStep(...args)) };
  const { concurrency = defaultConcurrency() } = settings;
  await host.record(notice(`${pluralize(own.tasks.length, 'task')}, up to ${concurrency} at once.`));

  const hold = await runTasks(concurrency, context);
  return conclude(own, hold, formatTally(buildTaskReports(own)));
}

/** Returns when no task can start any more, with the hold that is the reason, if there is one. */
async function runTasks(concurrency: number, context: QueueContext): Promise<QueueHold | undefined> {
  const { own, host } = context;
  const { halting } = servicesOf(host).budget;
  const worktrees = createWorktreePool(context);
  const history = openHistoryBackup(context);
  const running = new Map<string, Promise<void>>();
  const errors: unknown[] = [];
  let wake = new AbortController();
  let announced: QueueHold | undefined;

  function startTasks(now: number): void {
    while (running.size < concurrency) {
      const task = nextTask(own, new Set(running.keys()), now);
      if (!task) return;
      const work = runTask(task, { worktrees, history }, context).catch((error) => void errors.push(error));
      running.set(
        task.name,
        work.finally(() => {
          running.delete(task.name);
          wake.abort();
        }),
      );
    }
  }

  await history.update();
  for (;;) {
    wake = new AbortController();
    // Throwing stops the other tasks' runs, and the turn waits for those.
    if (errors.length) throw errors[0];
    for (const signal of [host.signal, halting]) signal.throwIfAborted();
    await readInbox(context);
    const now = Date.now();
    startTasks(now);

    const hold = running.size < concurrency ? nextHold(own, now) : undefined;
    const isWaiting = hold?.until !== undefined && hold.until - now < timeLeftMs(context);
    if (isWaiting && hold.until !== announced?.until) await host.record(notice(describeWait(hold, now)));
    if (isWaiting) announced = hold;
    if (!running.size && !isWaiting) {
      await history.update();
      await worktrees.removeFree();
      if (!(await readInbox(context))) return hold;
    } else await host.wait(POLL_MS, wake.signal).catch(() => {});
  }
}

const timeLeftMs = ({ run, settings: { maxTime = '' } }: QueueContext): number => parseDuration(maxTime) - run.elapsed;

const describeWait = ({ until = 0 }: QueueHold, now: number): string =>
  `Waiting ${formatDuration(until - now)} for the provider's limit to end, at ${new Date(until).toTimeString().slice(0, 8)}.`;

/** Records what other processes have sent. Returns whether there was anything. */
async function readInbox({ own, host }: QueueContext): Promise<boolean> {
  const messages = await servicesOf(host).user.inbox(own.lastInboxNumber);
  const last = messages.at(-1);
  if (!last) return false;
  const events = messages.flatMap((message): NewEvent[] => {
    if (message.kind === 'answered') return [questionAnswered({ run: message.run })];
    return message.kind === 'event' ? [message.event] : [];
  });
  await host.record(...events, inboxRead(last.number));
  return true;
}
