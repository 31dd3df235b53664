// Merges a subagent's changes from its worktree into its parent's workspace. They are checked before the merge, so
// nothing ever has to be undone.

import { notice } from '../../core/events.ts';
import { servicesOf } from '../../core/services.ts';
import { formatList } from '../../util/text.ts';
import { type GitRepository, openGitRepository } from '../../workspace/git/repository.ts';
import { checkMerge } from './check.ts';
import { type Subagent, type SubagentWorktree, type TeamContext, worktreeRebased } from './state.ts';

export type SubagentWithWorktree = Required<Subagent>;
export type SubagentMergeResult = { how: 'merged' | 'refused'; text: string } | { how: 'conflict'; files: string };

export const gitOf = ({ host, run }: TeamContext): GitRepository => openGitRepository(host, run.id);

/** Merge the workspace's newer changes into the subagent's worktree. Returns the files that conflict. */
export async function updateWorktree({ name, place }: SubagentWithWorktree, context: TeamContext): Promise<string[]> {
  const base = await gitOf(context).snapshot();
  const conflicts = await gitOf(context).at(place.folder).mergeIn(place.base, base);
  if (!conflicts.length) await context.host.record(worktreeRebased({ name, base }));
  return conflicts;
}

/** Revert the subagent's changes to files that a feature guards, as `--protect` does. Returns those files. */
export async function revertGuardedFiles({ folder, base }: SubagentWorktree, context: TeamContext): Promise<string[]> {
  const git = gitOf(context).at(folder);
  await git.absorbNestedRepositories();
  const { catalog } = servicesOf(context.host);
  const changes = await git.changesSince(base);
  const paths = changes.filter(({ path, isNew }) => catalog.isGuarded(path, isNew)).map(({ path }) => path);
  await git.restore(base, paths);
  return paths;
}

export async function mergeSubagent(helper: SubagentWithWorktree, context: TeamContext): Promise<SubagentMergeResult> {
  const { name, place } = helper;
  const git = gitOf(context);
  const updateConflicts = await updateWorktree(helper, context);
  if (updateConflicts.length) return { how: 'conflict', files: formatList(updateConflicts, 20) };
  const protectedFiles = await revertGuardedFiles(place, context);
  const note = protectedFiles.length ? `Left out, since they are protected: ${formatList(protectedFiles, 10)}. ` : '';
  const theirs = await git.at(place.folder).snapshot();
  const files = (await git.changes(place.base, theirs)).map(({ path }) => path);
  if (!files.length) return { how: 'merged', text: note };

  const check = context.settings.verify ? await checkMerge(place, files, git, context) : undefined;
  if (check?.isRefused) return { how: 'refused', text: `Not merged: ${check.text}` };
  // The workspace may have changed while the check ran, so this merge can still conflict.
  const mergeConflicts = await git.mergeIn(place.base, theirs);
  if (mergeConflicts.length) return { how: 'conflict', files: formatList(mergeConflicts, 20) };
  const text = `${note}Merged: ${formatList(files, 30)}.${check ? ` ${check.text}` : ''}`;
  await context.host.record(worktreeRebased({ name, base: theirs }), notice(`${name}: ${text}`));
  return { how: 'merged', text };
}

/** Save the subagent's changes on a git ref. Returns a sentence that says where they are, or '' if there are none. */
export async function saveChangesOnRef(
  { name, place }: SubagentWithWorktree,
  context: TeamContext,
  suffix = '',
): Promise<string> {
  const ref = await gitOf(context)
    .at(place.folder)
    .saveOnRef(place.base, name + suffix);
  return ref ? `The changes are kept: git diff ${ref}~ ${ref}` : '';
}
