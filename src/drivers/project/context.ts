// The context that the parts of a project share while one process drives it, with the steps that hold the workspace and
// commit it.
import { basename } from 'node:path';
import { notice } from '../../core/events.ts';
import { type GitRepository, openGitRepository, type RepositoryMark } from '../../workspace/git/repository.ts';
import type { WorkflowContext } from '../settings.ts';
import { workspaceTaken } from './events.ts';
import { findProjectFile, LIST_FILE, PROGRESS_FILE, writeProjectFiles } from './files.ts';
import type { ProjectState } from './state.ts';

export interface ProjectContext extends WorkflowContext<ProjectState> {
  git: GitRepository;
  /**
   * Runs `work` with exclusive use of the workspace. If it throws, the workspace may be in any state, so all later
   * calls throw too.
   */
  withWorkspace<T>(work: () => Promise<T>): Promise<T>;
  /** The files have not changed since they last passed a check, so the smoke check can be skipped. */
  isKnownGood: boolean;
}

export function createProjectContext(context: WorkflowContext<ProjectState>): ProjectContext {
  let lastTurn: Promise<unknown> = Promise.resolve();
  function withWorkspace<T>(work: () => Promise<T>): Promise<T> {
    const turn = lastTurn.then(work);
    lastTurn = turn;
    return turn;
  }
  return { ...context, git: openGitRepository(context.host, context.run.id), withWorkspace, isKnownGood: false };
}

/**
 * Records that `key` holds the workspace, and returns the state of git from before its work. After an interruption that
 * is the mark which was recorded first.
 */
export async function holdWorkspace({ own, host, git }: ProjectContext, key: string): Promise<RepositoryMark> {
  const mark = own.workspaceHolder?.mark ?? (await git.mark());
  if (!own.workspaceHolder) await host.record(workspaceTaken({ key, mark }));
  return mark;
}

/** Commits what has changed since `mark`, together with the feature list and the progress notes. */
export async function commitWork(
  context: ProjectContext,
  mark: RepositoryMark,
  key: string,
  message: string,
): Promise<void> {
  const names = [LIST_FILE, PROGRESS_FILE].map((name) => basename(findProjectFile(context.run.folder, name)));
  await writeProjectFiles(context);
  const savedRef = await context.git.commit(mark, message, names, `before-${key}`);
  if (savedRef)
    await context.host.record(
      notice(`The commit changes files that had uncommitted changes. They are kept as they were on ${savedRef}.`),
    );
}
