// A workspace's git repository, for projects and teams: snapshots, commits, going back, worktrees and merges.
import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Host } from '../../core/host.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../files/text-file.ts';
import { trustedPath } from '../process/project-environment.ts';
import { decoded, linesOf, type RunStep, stepCommand, stepEnv } from './call-step.ts';
import { topOf } from './origin.ts';
import { createWorktree } from './worktree.ts';

const GIT_MS = 600_000;

/**
 * How things stood: a snapshot of the files, the index as a tree, and HEAD's commit and branch, which may be empty.
 * Where nothing was uncommitted, `files` is `head`.
 */
export const mark = z.object({
  files: z.string(),
  index: z.string(),
  head: z.string(),
  branch: z.string(),
  /** What a commit is measured from, if the user's later edits are in `files`. They may be to the very files of the work. */
  since: z.string().optional(),
});
export type Mark = z.infer<typeof mark>;

export interface Change {
  path: string;
  isNew: boolean;
}

export interface Repository {
  /** There is a repository, and nothing is uncommitted in its submodules, which a worktree would lack. */
  allowsWorktrees(): Promise<boolean>;
  hasSubmodules(): boolean;
  /** A commit, on no branch, of all the files that are not ignored. */
  snapshot(): Promise<string>;
  changes(from: string, to: string): Promise<Change[]>;
  changesSince(snapshot: string): Promise<Change[]>;
  textAt(snapshot: string, path: string): Promise<string>;
  keep(snapshot: string, name: string): Promise<void>;
  /** Make plain folders of the repositories that have appeared in this one since the last mark, and return them. */
  absorb(): Promise<string[]>;
  /** Move the ignored files, which no merge takes along. Returns those that are in the way of others there. */
  handOverIgnored(to: string): Promise<string[]>;
  patch(from: string, to: string): Promise<string>;
  recentCommits(): Promise<string>;
  mark(): Promise<Mark>;
  /** After a break: clears the locks of a git that died, and moves the mark over what the user has done since. */
  catchUp(stoppedAt: number, mark?: Mark): Promise<Mark | undefined>;
  restore(from: string, paths: string[]): Promise<void>;
  /** Bring back the uncommitted work that was there at the mark, if it has been thrown away. */
  rescue(mark: Mark): Promise<void>;
  /** Of what has changed since the mark, and `paths`. If that takes in uncommitted work, it returns the ref that keeps it. */
  commit(mark: Mark, message: string, paths: string[], name: string): Promise<string | undefined>;
  /** Returns the ref, whose first parent is `base`, unless nothing has changed. */
  setAside(base: string, name: string, head?: string): Promise<string | undefined>;
  goBack(mark: Mark): Promise<void>;
  /** Returns the files that conflict. If there are any, nothing has changed. */
  mergeIn(base: string, theirs: string): Promise<string[]>;
  /** Returns its folder. It has the submodules, and its own copies of the dependencies and of small ignored files. */
  addWorktree(name: string, snapshot: string): Promise<string>;
  /** No snapshot holds what a worktree has changed in its submodules. This keeps it as a patch, and applies that in `to`. */
  takeSubmoduleChanges(name: string, to?: string): Promise<{ patch: string; isApplied: boolean } | undefined>;
  /** In a worktree, what `work` writes stays out of snapshots and commits until it is changed again. */
  asSetup<Result>(work: () => Promise<Result>): Promise<Result>;
  removeWorktree(name: string): Promise<void>;
  at(folder: string): Repository;
}

const changesIn = (text: string): Change[] =>
  [...decoded(text).matchAll(/(\w)\0([^\0]+)\0/g)].map(([, how, path = '']) => ({ path, isNew: how === 'A' }));

export function gitIn(host: Host, run: string, folder = host.workspace.root): Repository {
  const { workspace, signal } = host;
  const { worktreesDir } = workspace;
  const legal = (name: string): string => (/^[\w-]{1,80}$/.test(name) ? name : `x${digestOf(name)}`);
  const refOf = (name: string): string => `refs/longrein/${run}/${legal(name)}`;
  const literal = (paths: string[]): string[] => paths.map((path) => `:(literal)${path}`);

  const runStep: RunStep = async (where, name, args = [], input = '') => {
    // It leaves nothing running, and looking for that would take longer than most steps do.
    const options = { timeoutMs: GIT_MS, input, env: stepEnv(where, workspace), keepAlive: true };
    const { end, streams } = await host.run(stepCommand(name, args), {
      ...options,
      isInternal: true,
      prelude: trustedPath(workspace),
    });
    if (succeeded(end)) return streams?.stdout.trimEnd() ?? '';
    const why = oneLine(streams?.stderr ?? '', 400) || describeEnd(end);
    throw new Error(`Git failed in ${where}: ${why}. Mend that (git 2.38 or later is needed), and resume.`);
  };
  const step = (name: string, args?: string[], input?: string): Promise<string> => runStep(folder, name, args, input);

  const repository: Repository = {
    allowsWorktrees: async () => (await step('(allows_worktrees) >/dev/null && echo yes || true')) === 'yes',
    snapshot: () => step('snapshot'),
    patch: (from, to) => step('patch', [from, to]),
    recentCommits: () => step('recent'),
    restore: async (from, paths) => void (paths.length && (await step('restore', [from, ...literal(paths)]))),
    rescue: async ({ files, head }) => void (files !== head && (await step('rescue', [files, head]))),
    setAside: async (base, name, head) =>
      (await step('set_aside', [base, refOf(name), ...(head === undefined ? [] : [head])])) || undefined,
    goBack: async ({ files, index, head, branch }) => void (await step('go_back', [files, index, head, branch])),
    mergeIn: async (base, theirs) => linesOf(await step('merge_in', [base, theirs])),
    hasSubmodules: () => Boolean(statOf(join(topOf(folder), '.gitmodules'))),
    removeWorktree: async (name) => void (await step('remove_worktree', [join(worktreesDir, legal(name))])),
    at: (other) => gitIn(host, run, other),

    commit: async ({ files, since = files, index, head, branch }, message, paths, name) =>
      (await step('commit', [since, index, head, branch, refOf(name), ...literal(paths)], message)) || undefined,

    changes: async (from, to) => changesIn(await step('changed', [from, to])),
    changesSince: async (snapshot) => changesIn(await step('changed_since', [snapshot])),
    textAt: async (snapshot, path) => decoded(await step('text_at', [snapshot, path])),
    keep: async (snapshot, name) => void (await step('keep', [refOf(name), snapshot])),
    absorb: async () => linesOf(await step('absorb')),
    handOverIgnored: async (to) => linesOf(await step('hand_over_ignored', [to])),

    async addWorktree(name, commit) {
      const top = join(realpathSync(worktreesDir), legal(name));
      const isHidden = (path: string): boolean => workspace.access(path) === 'hidden';
      return (await createWorktree({ folder, top, commit, runStep, isHidden, shellsFolder: workspace.env.PWD, signal }))
        .folder;
    },

    async takeSubmoduleChanges(name, to) {
      if (!repository.hasSubmodules()) return undefined;
      const patch = join(worktreesDir, `.${legal(name)}.patch`);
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

    async catchUp(stoppedAt, old) {
      const isLater = (path: string): boolean => (statOf(path)?.ctimeMs ?? 0) > stoppedAt;
      const [headsLog = '', ...locks] = (await step('own_files')).split('\n');
      for (const lock of locks) if (!isLater(lock)) rmSync(lock, { force: true });
      if (!old) return undefined;

      const now = await repository.mark();
      const hasMoved = isLater(headsLog) && now.head;
      const base = hasMoved ? await step('amend', [old.files, old.head, now.head]) : old.files;
      const theirs = (await repository.changes(base, now.files))
        .map(({ path }) => path)
        .filter((path) => isLater(join(folder, path)));
      const files = theirs.length ? await step('amend', [base, base, now.files, ...literal(theirs)]) : base;
      await repository.keep(files, 'last-good');
      return { ...(hasMoved ? now : old), files, since: old.since ?? old.files };
    },
  };
  return repository;
}
