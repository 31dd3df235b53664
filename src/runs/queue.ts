// Reaching a queue from another process: to add tasks, and to send one back.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { InboxMessage, RunHeader } from '../core/journal.ts';
import { maskStrings } from '../core/secrets/masker.ts';
import { QUEUE_DRIVER, queueState } from '../drivers/queue/contract.ts';
import { type QueueTask, tasksAdded } from '../drivers/queue/events.ts';
import { requireTask } from '../drivers/queue/find-task.ts';
import type { QueueState } from '../drivers/queue/state.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { routeMessage } from '../runtime/plan-resume.ts';
import { UsageError } from '../util/errors.ts';
import { readRun } from './runs.ts';

const POLL_MS = 100;
const MAX_WAIT_MS = 30_000;

export const readQueue = (app: AppContext, header: RunHeader): Promise<Readonly<QueueState>> =>
  readRun(app, header, ({ state }) => {
    if (state.driver !== QUEUE_DRIVER)
      throw new UsageError(`Run ${header.id} is not a queue. "longrein runs" lists the runs.`);
    return queueState(state);
  });

/** The task whose branch or whose run `name` is, if it is one. */
export async function findQueuedTask(
  app: AppContext,
  name: string,
): Promise<{ queue: RunHeader; name: string } | undefined> {
  const [, id] = /^(?:longrein\/(?=\w+\/))?(\w+)[/-]./.exec(name) ?? [];
  const queue = id ? await app.journal.find(id) : undefined;
  if (!queue) return undefined;
  return readRun(app, queue, ({ state }) => {
    if (state.driver !== QUEUE_DRIVER) return undefined;
    // The run may be that of an earlier attempt.
    const key = Object.entries(state.children).find(([, child]) => child.id === name)?.[0];
    if (!key && !name.includes('/')) return undefined;
    return {
      queue,
      name: requireTask(queueState(state), key?.replace(/^\d+ /, '') ?? name.replace(/^\w+\/(?![^/]+\/)/, '')).name,
    };
  });
}

/** Returns whether the queue is at work. If it is not, it gets the message when it is resumed. */
async function post(app: AppContext, header: RunHeader, message: InboxMessage): Promise<boolean> {
  const number = await readRun(app, header, async ({ reader, state }) => {
    await reader.post(maskStrings(message, app.masker.evident));
    return (await reader.inbox(queueState(state).lastInboxNumber)).at(-1)?.number ?? 0;
  });
  // A queue that is just ending is still live, and reads no more.
  for (const deadline = performance.now() + MAX_WAIT_MS; ; await sleep(POLL_MS)) {
    const { isLive, state } = await readRun(app, header, (run) => run);
    if (queueState(state).lastInboxNumber >= number) return true;
    if (!isLive || performance.now() > deadline) return isLive;
  }
}

/** Returns the names that the tasks have got, or nothing if the queue has not taken them yet. */
export async function addTasks(app: AppContext, header: RunHeader, tasks: QueueTask[]): Promise<string[] | undefined> {
  const request = randomUUID();
  await post(app, header, { kind: 'event', event: tasksAdded({ request, tasks }) });
  return (await readQueue(app, header)).added.find((each) => each.request === request)?.names;
}

/** Sends "TASK: MESSAGE" to a queue that is at work. Returns nothing for any other run, and else whether the queue has read it. */
export async function sendBackToLiveQueue(
  app: AppContext,
  header: RunHeader,
  message: string,
): Promise<boolean | undefined> {
  if (!header.isGuest) return undefined;
  const { isLive, state } = await readRun(app, header, (run) => run);
  return isLive && state.driver === QUEUE_DRIVER ? post(app, header, routeMessage(app, state, message)) : undefined;
}
