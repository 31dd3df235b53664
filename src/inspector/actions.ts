// Carries out the actions of the inspector's buttons. A run that is resumed or forked gets its own process.

import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rootOf } from '../core/children.ts';
import type { RunHeader } from '../core/journal.ts';
import { QUEUE_DRIVER, queueState } from '../drivers/queue/contract.ts';
import { requireTask } from '../drivers/queue/find-task.ts';
import { permissionsState } from '../features/permissions/contract.ts';
import { refuseIfDecided } from '../runs/answers.ts';
import { detach } from '../runs/detach.ts';
import { readQueue, sendBackToLiveQueue } from '../runs/queue.ts';
import { answerApproval, cancelRun, findRun, readRun, type StoredRun, steerRun } from '../runs/runs.ts';
import { userName } from '../runs/user.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { findReachedLimits, raisesLimit } from '../views/limits.ts';
import type { InspectorAction, InspectorActionOf, InspectorActionResult } from './protocol.ts';
import { findQuestions } from './questions.ts';
import { previewRollback, rollBackAsPreviewed } from './rollback.ts';

const POLL_MS = 100;
const MAX_ANSWER_WAIT_MS = 15_000;

export async function performAction(
  app: AppContext,
  header: RunHeader,
  action: InspectorAction,
): Promise<InspectorActionResult> {
  switch (action.kind) {
    case 'answer':
      await answer(app, header, action);
      return {};
    case 'steer':
      await steerRun(app, header, action.message);
      return {};
    case 'resume':
      await resume(app, header, action);
      return {};
    case 'send-back':
      await sendBack(app, header, action);
      return {};
    case 'cancel':
      await readRun(app, header, (run) => requireTurn(run, action.turn));
      if (!(await cancelRun(app, header))) throw new UsageError('The run had already stopped.');
      return {};
    case 'preview-rollback':
      return previewRollback(app, header, action);
    case 'rollback':
      return rollBackAsPreviewed(app, header, action);
    case 'fork':
      return { open: await fork(app, header, action) };
  }
}

const resumeDetached = (app: AppContext, id: string, message?: string, flags: string[] = []): Promise<string> =>
  detach(['resume', ...flags, '--', id, ...(message ? [message] : [])], app);

function requireTurn({ state }: StoredRun, turn: number): void {
  if (state.turnStart.seq !== turn)
    throw new UsageError('Nothing was done, because the run has been resumed from elsewhere meanwhile.');
}

/** `header` is that of the run that asks. */
async function answer(app: AppContext, header: RunHeader, action: InspectorActionOf<'answer'>): Promise<void> {
  const { ref, isAllowed, isAlways, reason } = action;
  await readRun(app, header, async (run) => {
    if ((await findQuestions(app, run)).some((question) => question.run === header.id && question.ref === ref)) return;
    await refuseIfDecided(run.reader, ref);
    throw new UsageError('Nothing was answered, because the run no longer waits for that question.');
  });
  const by = `${userName()} in the inspector`;
  await answerApproval(app, header, { isAllowed, isAlways, reason: reason || undefined, by }, { run: header.id, ref });
  await deliverAnswer(app, header, ref);
}

/** Resumes the tree unless a process takes the answer. A live one may not: it may be just about to pause. */
async function deliverAnswer(app: AppContext, asker: RunHeader, ref: string): Promise<void> {
  const root = await findRun(app, rootOf(asker.id));
  const isTaken = (): Promise<boolean> =>
    readRun(app, asker, ({ state }) => permissionsState(state).waiting?.ref !== ref);
  const isLive = (): Promise<boolean> => readRun(app, root, (run) => run.isLive);
  const hasQueueRead = (): Promise<boolean> =>
    readRun(app, root, async ({ reader, state, isLive }) => {
      if (!isLive || state.driver !== QUEUE_DRIVER) return false;
      return !(await reader.inbox(queueState(state).lastInboxNumber)).length;
    });

  for (const deadline = performance.now() + MAX_ANSWER_WAIT_MS; await isLive(); await sleep(POLL_MS))
    if ((await isTaken()) || (await hasQueueRead()) || performance.now() > deadline) return;
  if (await isTaken()) return;
  await resumeDetached(app, root.id).catch(async (error) => {
    // Another tab may have given the same answer, and resumed the run first.
    if ((await isLive()) || (await isTaken())) return;
    throw new UsageError(`The answer is stored, but the run could not be resumed. ${messageOf(error)}`);
  });
}

async function resume(app: AppContext, header: RunHeader, action: InspectorActionOf<'resume'>): Promise<void> {
  const { turn, message, limits = {} } = action;
  const flags = await readRun(app, header, async (run) => {
    requireTurn(run, turn);
    // A run that is resumed with a message takes it for a denial. A queue gives the message to the task that it names.
    const isAsking = (await findQuestions(app, run)).some((question) => !question.answer);
    if (isAsking && run.state.driver !== QUEUE_DRIVER)
      throw new UsageError('The run waits for an approval. Approve or deny the call, and it goes on.');
    return findReachedLimits(run.state, await run.total()).map((limit) => {
      const value = limits[limit.flag] ?? '';
      if (raisesLimit(limit, value)) return `--${limit.flag}=${value}`;
      throw new UsageError(`The run would pause again at once. Raise --${limit.flag}, as to ${limit.suggested}.`);
    });
  });
  await resumeDetached(app, header.id, message, flags);
}

async function sendBack(app: AppContext, header: RunHeader, action: InspectorActionOf<'send-back'>): Promise<void> {
  const task = requireTask(await readQueue(app, header), action.task);
  if (task.attempt?.run !== action.attempt)
    throw new UsageError(
      `Nothing was sent, because ${task.name} has been worked on again. Look at the new work first.`,
    );
  const message = `${task.name}: ${action.message}`;
  const isTaken = await sendBackToLiveQueue(app, header, message);
  // A queue that stopped before it read the message still has it in its inbox.
  if (!isTaken) await resumeDetached(app, header.id, isTaken === false ? undefined : message);
}

function fork(app: AppContext, header: RunHeader, action: InspectorActionOf<'fork'>): Promise<string> {
  const { step, into, model, message } = action;
  const flags = [
    `--at=${step}`,
    `--into=${resolve(dirname(header.folder), into.replace(/^~(?=\/|$)/, app.env.HOME ?? '~'))}`,
    ...(model ? [`--model=${model}`] : []),
  ];
  return detach(['fork', ...flags, '--', header.id, ...(message ? [message] : [])], app);
}
