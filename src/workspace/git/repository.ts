// Git operations on a workspace, for projects and subagents: snapshots, commits, resets, worktrees and merges. A
// snapshot here is a git commit of the files, unlike those of `workspace/snapshots`. `steps.sh` does the work.

import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Host } from '../../core/host.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { findRepositoryTop, statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../files/text-file.ts';
import { trustedPathScript } from '../process/project-environment.ts';
import { decodeBase64, gitStepCommand, gitStepEnv, nonEmptyLines, type RunGitStep } from './call-step.ts';
import { createWorktree } from './worktree.ts';

const GIT_TIMEOUT_MS = 600_000;

/**
 * A state of the repository that can be returned to: a snapshot of the files, the index as a tree, and HEAD's commit
 * and branch, either of which may be empty. Where nothing was uncommitted, `files` is `head`.
 */
export const repositoryMarkSchema = z.object({
  files: z.string(),
  index: z.string(),
  head: z.string(),
  branch: z.string(),
  /**
   * Set once `files` has taken in edits that the user made between sessions: the original snapshot. A commit is
   * measured from it, since the user may have edited the same files as the run.
   */
  since: z.string().optional(),
});
export type RepositoryMark = z.infer<typeof repositoryMarkSchema>;

export interface GitChange {
  path: string;
  isNew: boolean;
}

export interface GitRepository {
  /** Whether there is a repository, with nothing uncommitted in its submodules, which a worktree would lack. */
  allowsWorktrees(): Promise<boolean>;
  hasSubmodules(): boolean;
  /** A commit, on no branch, of all the files that are not ignored. */
  snapshot(): Promise<string>;
  changes(from: string, to: string): Promise<GitChange[]>;
  changesSince(snapshot: string): Promise<GitChange[]>;
  textAt(snapshot: string, path: string): Promise<string>;
  /** Points a ref of the run at the snapshot, so that git's garbage collection spares it. */
  keep(snapshot: string, name: string): Promise<void>;
  /**
   * Turns the nested repositories that have appeared since the last mark into plain directories, and returns their
   * paths.
   */
  absorbNestedRepositories(): Promise<string[]>;
  /**
   * Moves a worktree's new ignored files to `to`, since a merge does not carry them. Returns those that could not be
   * moved.
   */
  moveIgnoredFiles(to: string): Promise<string[]>;
  patch(from: string, to: string): Promise<string>;
  recentCommits(): Promise<string>;
  mark(): Promise<RepositoryMark>;
  /**
   * Call it on a resume. It removes the lock files of a git process that died, and returns the mark updated with the
   * commits and edits that the user has made since `stoppedAt`.
   */
  recoverAfterStop(stoppedAt: number, mark?: RepositoryMark): Promise<RepositoryMark | undefined>;
  restore(from: string, paths: string[]): Promise<void>;
  /** Restores the changes that were uncommitted at the mark, if they have been discarded since. */
  restoreUncommitted(mark: RepositoryMark): Promise<void>;
  /**
   * Commits what has changed since the mark, and `paths`. If that includes changes which were uncommitted at the mark,
   * it saves the mark's snapshot on a ref called `name`, and returns that ref.
   */
  commit(mark: RepositoryMark, message: string, paths: string[], name: string): Promise<string | undefined>;
  /**
   * Saves what has changed since `base` as a commit on a ref, with `base` as first parent. Returns the ref, if there is
   * a change.
   */
  saveOnRef(base: string, name: string, head?: string): Promise<string | undefined>;
  /** Resets the files, the index and HEAD to the mark. */
  resetTo(mark: RepositoryMark): Promise<void>;
  /**
   * Merges the changes from `base` to `theirs` into the files. Returns the files that conflict, in which case nothing
   * changes.
   */
  mergeIn(base: string, usersEdits: string): Promise<string[]>;
  /**
   * Returns the new worktree's directory. It has the submodules, and its own copies of dependencies and small ignored
   * files.
   */
  addWorktree(name: string, snapshot: string): Promise<string>;
  /**
   * No snapshot holds what a worktree has changed in its submodules. This saves those changes as a patch, and applies
   * it in `to`.
   */
  takeSubmoduleChanges(name: string, to?: string): Promise<{ patch: string; isApplied: boolean } | undefined>;
  /** In a worktree, what `work` writes stays out of snapshots and commits until it is changed again. */
  asSetup<Result>(work: () => Promise<Result>): Promise<Result>;
  removeWorktree(name: string): Promise<void>;
  /** The same operations in another directory, such as a worktree. */
  at(folder: string): GitRepository;
}

const parseChanges = (text: string): GitChange[] =>
  [...decodeBase64(text).matchAll(/(\w)\0([^\0]+)\0/g)].map(([, how, path = '']) => ({ path, isNew: how === 'A' }));

/** Calls the shell functions in the run's sandbox, and on its record. */
export function createGitStepRunner(host: Host): RunGitStep {
  const { workspace } = host;
  return async (where, name, args = [], input = '') => {
    // A step leaves no process behind, and `keepAlive` skips the search for one, which takes longer than most steps.
    const options = { timeoutMs: GIT_TIMEOUT_MS, input, env: gitStepEnv(where, workspace), keepAlive: true };
    const { end, streams } = await host.run(gitStepCommand(name, args), {
      ...options,
      isInternal: true,
      prelude: trustedPathScript(workspace),
    });
    if (succeeded(end)) return streams?.stdout.trimEnd() ?? '';
    const reason = oneLine(streams?.stderr ?? '', 400) || describeEnd(end);
    throw new Error(`Git failed in ${where}: ${reason}. Fix that (git 2.38 or later is needed), and resume.`);
  };
}

export function openGitRepository(host: Host, run: string, folder = host.workspace.root): GitRepository {
  const { workspace, signal } = host;
  const { worktreesDir } = workspace;
  /** A name that is safe in a ref and in a path. */
  const safeName = (name: string): string => (/^[\w-]{1,80}$/.test(name) ? name : `x${digestOf(name)}`);
  const refOf = (name: string): string => `refs/longrein/${run}/${safeName(name)}`;
  const literal = (paths: string[]): string[] => paths.map((path) => `:(literal)${path}`);

  const runStep = createGitStepRunner(host);
  const step = (name: string, args?: string[], input?: string): Promise<string> => runStep(folder, name, args, input);

  const repository: GitRepository = {
    allowsWorktrees: async () => (await step('(allows_worktrees) >/dev/null && echo yes || true')) === 'yes',
    snapshot: () => step('snapshot'),
    patch: (from, to) => step('patch', [from, to]),
    recentCommits: () => step('recent'),
    saveOnRef: async (base, name, head) =>
      (await step('set_aside', [base, refOf(name), ...(head === undefined ? [] : [head])])) || undefined,
    mergeIn: async (base, usersEdits) => nonEmptyLines(await step('merge_in', [base, usersEdits])),
    hasSubmodules: () => Boolean(statOf(join(findRepositoryTop(folder), '.gitmodules'))),
    at: (other) => openGitRepository(host, run, other),

    commit: async ({ files, since = files, index, head, branch }, message, paths, name) =>
      (await step('commit', [since, index, head, branch, refOf(name), ...literal(paths)], message)) || undefined,

    changes: async (from, to) => parseChanges(await step('changed', [from, to])),
    changesSince: async (snapshot) => parseChanges(await step('changed_since', [snapshot])),
    textAt: async (snapshot, path) => decodeBase64(await step('text_at', [snapshot, path])),
    absorbNestedRepositories: async () => nonEmptyLines(await step('absorb')),
    moveIgnoredFiles: async (to) => nonEmptyLines(await step('hand_over_ignored', [to])),

    async keep(snapshot, name) {
      await step('keep', [refOf(name), snapshot]);
    },

    async restore(from, paths) {
      if (paths.length) await step('restore', [from, ...literal(paths)]);
    },

    async restoreUncommitted({ files, head }) {
      if (files !== head) await step('rescue', [files, head]);
    },

    async resetTo({ files, index, head, branch }) {
      await step('go_back', [files, index, head, branch]);
    },

    async removeWorktree(name) {
      await step('remove_worktree', [join(worktreesDir, safeName(name))]);
    },

    async addWorktree(name, commit) {
      const top = join(realpathSync(worktreesDir), safeName(name));
      const isHidden = (path: string): boolean => workspace.access(path) === 'hidden';
      const shellsFolder = workspace.env.PWD;
      const worktree = await createWorktree({ folder, top, commit, runStep, isHidden, shellsFolder, signal });
      return worktree.folder;
    },

    async takeSubmoduleChanges(name, to) {
      if (!repository.hasSubmodules()) return undefined;
      const patch = join(worktreesDir, `.${safeName(name)}.patch`);
      const outcome = await step('take_submodule_changes', [patch, ...(to ? [to] : [])]);
      return outcome ? { patch, isApplied: outcome === 'applied' } : undefined;
    },

    async asSetup(work) {
      await step('before_setup');
      const result = await work();
      await step('after_setup');
      return result;
    },

    async mark() {
      const [files = '', index = '', head = '', branch = ''] = (await step('mark', [refOf('last-good')])).split('\n');
      return { files, index, head, branch };
    },

    async recoverAfterStop(stoppedAt, old) {
      const isLater = (path: string): boolean => (statOf(path)?.ctimeMs ?? 0) > stoppedAt;
      const [headReflog = '', ...locks] = (await step('own_files')).split('\n');
      for (const lock of locks) if (!isLater(lock)) rmSync(lock, { force: true });
      if (!old) return undefined;

      const now = await repository.mark();
      const hasMoved = isLater(headReflog) && now.head !== '';
      const base = hasMoved ? await step('amend', [old.files, old.head, now.head]) : old.files;
      const changes = await repository.changes(base, now.files);
      const usersEdits = changes.map(({ path }) => path).filter((path) => isLater(join(folder, path)));
      const files = usersEdits.length ? await step('amend', [base, base, now.files, ...literal(usersEdits)]) : base;
      await repository.keep(files, 'last-good');
      return { ...(hasMoved ? now : old), files, since: old.since ?? old.files };
    },
  };
  return repository;
}
