// Saves what a task's run has left in its worktree: the work on the task's branch, and its ignored files beside it.
import { linkSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { servicesOf } from '../../core/services.ts';
import { filesListed } from '../../features/queued-task/contract.ts';
import { statOf } from '../../util/paths.ts';
import { formatList } from '../../util/text.ts';
import { encodePaths } from '../../workspace/git/call-step.ts';
import { describeCommitNotes, parseCommitNotes } from '../../workspace/git/commit.ts';
import type { QueueContext } from './context.ts';
import type { SavedWork, TaskResult } from './events.ts';
import { taskBranchOf } from './names.ts';
import { commitMessage } from './prompts.ts';
import { formatTaskProof } from './report.ts';
import type { TaskAttempt, TaskRecord } from './state.ts';

export interface SaveOutcome {
  /** Absent if the task has changed nothing. */
  saved?: SavedWork;
  isAllSaved: boolean;
  notes: string[];
}

/** It may be called again after a crash. */
export async function saveWork(
  { task, attempt, folder }: { task: TaskRecord; attempt: TaskAttempt; folder: string },
  result: TaskResult,
  { own, host, runGitStep }: QueueContext,
): Promise<SaveOutcome> {
  const { storage } = servicesOf(host);
  let files = { written: [] as string[], ignored: [] as string[] };
  for await (const event of storage.childHistory(attempt.run ?? '')) if (filesListed.is(event)) files = event.data;

  const wanted = task.saved?.branch ?? taskBranchOf(own.id, task.name);
  const message = storage.mask(commitMessage(task, result, formatTaskProof(result)));
  // Until the attempt has saved something, the branch is where the attempt found it.
  const last = (task.result && task.saved?.commit) ?? attempt.earlierWork ?? '';
  const output = await runGitStep(
    folder,
    'save_task',
    [wanted, message, attempt.base, last],
    encodePaths(files.written),
  );
  const saved = parseSaved(output, wanted);

  const commitNotes = parseCommitNotes(output);
  const notes = describeCommitNotes(commitNotes, wanted, folder);
  if (saved && saved.branch !== wanted)
    notes.push(`You have moved ${wanted} or have it checked out, so the work is on a new branch.`);
  const keptIn = join(realpathSync(host.workspace.worktreesDir), '.kept', attempt.run ?? task.name);
  const kept = files.ignored.filter((path) => keepFile(join(folder, path), join(keptIn, path)));
  if (kept.length) notes.push(`Ignored by git, and so kept in ${keptIn}: ${formatList(kept, 8)}`);
  return { saved, isAllSaved: !commitNotes.unsaved.length, notes };
}

function parseSaved(output: string, wanted: string): SavedWork | undefined {
  const [, number, commit, files, added, deleted] = /^saved (\d+) (\w+) (\d+) (\d+) (\d+)$/m.exec(output) ?? [];
  if (!commit) return undefined;
  const size = { files: Number(files), added: Number(added), deleted: Number(deleted) };
  return { branch: number === '1' ? wanted : `${wanted}.${number}`, commit, size };
}

/** Returns whether there was such a file. This runs outside the sandbox, so it follows no link. */
function keepFile(source: string, target: string): boolean {
  if (!statOf(source) || realpathSync(source) !== source || !lstatSync(source).isFile()) return false;
  mkdirSync(dirname(target), { recursive: true });
  rmSync(target, { recursive: true, force: true });
  linkSync(source, target);
  return true;
}
