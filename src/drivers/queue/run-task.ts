// Takes one task through a worktree, a run and a commit. After a crash it goes on from what the journal has.
import type { ChildResult } from '../../core/children.ts';
import { BusyError, messageOf, StorageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { formatList } from '../../util/text.ts';
import { nonEmptyLines } from '../../workspace/git/call-step.ts';
import { agentOf } from '../acp/contract.ts';
import type { QueueContext } from './context.ts';
import { attemptBegun, attemptEnded, attemptResumed, type TaskResult } from './events.ts';
import type { HistoryBackup } from './history-backup.ts';
import * as prompts from './prompts.ts';
import { failureToStart, resultOf } from './result.ts';
import { type SaveOutcome, saveWork } from './save-work.ts';
import { hasUnreadMessages, isProviderLimit, keyOf, type TaskAttempt, type TaskRecord, taskNamed } from './state.ts';
import type { WorktreePool } from './worktrees.ts';

const DEFAULT_REVIEWS = 1;

export async function runTask(
  task: TaskRecord,
  { worktrees, history }: { worktrees: WorktreePool; history: HistoryBackup },
  context: QueueContext,
): Promise<void> {
  const { host } = context;
  const { name } = task;
  try {
    await prepareWorktree(task, worktrees, context);
  } catch (error) {
    const failure = failureToStart(`Its worktree could not be made. ${ownFailure(error, context)}`);
    // A worktree that the task has already may hold work, so the task keeps it.
    const { isAllSaved = true, removed = [] } = task.worktree ?? {};
    const result: TaskResult = { ...failure, outcome: task.worktree ? 'paused' : 'failed' };
    await host.record(attemptEnded({ name, result, isAllSaved, removed }));
    return;
  }

  const { attempt, worktree } = task;
  if (!attempt || !worktree) return;
  const folder = worktrees.folderOf(worktree.slot);
  const ended = resultOf(await runAttempt(task, attempt, folder, context));
  await history.update();
  const { result, saved, isAllSaved } = await trySaveWork({ task, attempt, folder }, ended, context);
  // The new commit must be in the backup before the next task can delete it.
  await history.update();
  const awaitsUser = result.outcome === 'paused' && !isProviderLimit(result);
  const removed = awaitsUser ? worktrees.listSpareDependencies(worktree.slot) : [];
  await host.record(attemptEnded({ name, result, saved, isAllSaved, removed }));
  await worktrees.removeDependencies(worktree.slot, removed);
}

/** The message of an error that concerns only the task. One that stops the queue is thrown on. */
function ownFailure(error: unknown, { host }: QueueContext): string {
  host.signal.throwIfAborted();
  if (error instanceof StorageError || error instanceof BusyError) throw error;
  return messageOf(error);
}

/** A run that has stopped goes on in its worktree, unless the user has sent the task back or deleted the worktree. */
async function prepareWorktree(task: TaskRecord, worktrees: WorktreePool, context: QueueContext): Promise<void> {
  const { name, worktree } = task;
  const { host, runGitStep } = context;
  if (worktree && statOf(worktrees.folderOf(worktree.slot)) && !(worktree.isAllSaved && hasUnreadMessages(task))) {
    await worktrees.restoreDependencies(worktree.slot, worktree.removed);
    if (task.status !== 'begun') await host.record(attemptResumed({ name }));
    return;
  }
  const base = task.saved && task.attempt ? task.attempt.base : await findBase(task, context);
  const earlierWork =
    task.saved && (await runGitStep(host.workspace.root, 'tip_of', [task.saved.branch, task.saved.commit]));
  await worktrees.take(base, (slot) =>
    host.record(attemptBegun({ name, slot, base, earlierWork, messages: task.messages.length })),
  );
}

/** The queue's commit, or one with the work of all the tasks that this one comes after. */
async function findBase({ after }: TaskRecord, { own, host, runGitStep }: QueueContext): Promise<string> {
  if (!after.length) return own.base;
  const branches = after.flatMap((name) => {
    const { saved, attempt } = taskNamed(own, name) ?? {};
    return saved ? [saved.branch, saved.commit] : ['', attempt?.base ?? own.base];
  });
  const [first = '', ...files] = nonEmptyLines(await runGitStep(host.workspace.root, 'join_branches', branches));
  if (first !== 'conflict') return first;
  throw new Error(
    `The branches of ${formatList(after, 5)} conflict in ${formatList(files, 8)}. Merge one into the other, and resume.`,
  );
}

function runAttempt(
  task: TaskRecord,
  attempt: TaskAttempt,
  folder: string,
  { run, host }: QueueContext,
): Promise<ChildResult> {
  const { number, earlierWork } = attempt;
  const { verify, reviews = DEFAULT_REVIEWS, team } = run.settings;
  const { model, ...own } = task.settings;
  const modelSetting = model ? { [agentOf(run.settings) ? 'agentModel' : 'model']: model } : {};
  return host.tree.run({
    key: keyOf(task.name, number),
    task: prompts.taskFor(task),
    folder,
    terms: {
      label: number > 1 ? `${task.name}, attempt ${number}` : task.name,
      prompt: prompts.SYSTEM_SECTION,
      brief: prompts.briefOf(task),
      queued: { earlierWork },
      budgetScope: { name: `the task ${task.name}`, spent: 0, isTask: true },
    },
    settings: { verify, reviews, team, ...own, ...modelSetting },
  });
}

/** Work that could not be committed is not done, and its task pauses so that it keeps its worktree. */
async function trySaveWork(
  held: Parameters<typeof saveWork>[0],
  result: TaskResult,
  context: QueueContext,
): Promise<Omit<SaveOutcome, 'notes'> & { result: TaskResult }> {
  if (!result.steps) return { result, isAllSaved: true };
  // Such a run goes on as soon as it can, and should find its worktree as it left it.
  if (isProviderLimit(result) || (result.outcome === 'paused' && result.cause === 'storage'))
    return { result, isAllSaved: false };
  try {
    const { notes, ...saved } = await saveWork(held, result, context);
    return { ...saved, result: { ...result, notes: [...result.notes, ...notes] } };
  } catch (error) {
    const reason = `The work could not be committed, and is in ${held.folder}. ${ownFailure(error, context)}`;
    return { result: { ...result, outcome: 'paused', cause: 'commit-failed', reason }, isAllSaved: false };
  }
}
