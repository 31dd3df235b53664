// A workspace's git repository, for projects and teams: snapshots, commits, going back, worktrees and merges.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Host } from '../core/host.ts';
import { quoted } from '../core/shell.ts';
import { oneLine } from '../core/text.ts';
import { describeEnd, succeeded } from '../core/workspace.ts';
import { GIT_STEPS } from './git-steps.ts';
import { statOf } from './paths.ts';
import { trustedPath } from './project-environment.ts';
import { digestOf } from './text-file.ts';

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
  /** There is a repository, and it has no submodules, which a worktree would lack. */
  allowsWorktrees(): Promise<boolean>;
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
  /** Returns its folder. With `isLinked`, it borrows the installed packages. */
  addWorktree(name: string, snapshot: string, isLinked: boolean): Promise<string>;
  removeWorktree(name: string): Promise<void>;
  at(folder: string): Repository;
}

const linesOf = (text: string): string[] => text.split('\n').filter(Boolean);
/** Names and contents come as base64, so that nothing in them is masked or tidied. */
const decoded = (text: string): string => Buffer.from(text, 'base64').toString();
const changesIn = (text: string): Change[] =>
  [...decoded(text).matchAll(/(\w)\0([^\0]+)\0/g)].map(([, how, path = '']) => ({ path, isNew: how === 'A' }));

export function gitIn(host: Host, run: string, folder = host.workspace.root): Repository {
  const { annex, tmp } = host.workspace;
  const { XDG_CONFIG_HOME: config } = host.workspace.env;
  const env = {
    USUAL_IGNORE: config ? join(config, 'git/ignore') : '',
    GIT_STEPS,
    FOLDER: folder,
    SCRATCH: tmp,
    LEFT_ALONE: join(annex, '.left-alone'),
  };
  const legal = (name: string): string => (/^[\w-]{1,80}$/.test(name) ? name : `x${digestOf(name)}`);
  const refOf = (name: string): string => `refs/longrein/${run}/${legal(name)}`;
  const literal = (paths: string[]): string[] => paths.map((path) => `:(literal)${path}`);

  async function step(name: string, args: string[] = [], input = ''): Promise<string> {
    const command = ['eval "$GIT_STEPS";', name, ...args.map(quoted)].join(' ');
    // It leaves nothing running, and looking for that would take longer than most steps do.
    const { end, streams } = await host.run(command, {
      timeoutMs: GIT_MS,
      input,
      env,
      lingers: true,
      prelude: trustedPath(host.workspace),
    });
    if (succeeded(end)) return streams?.stdout.trimEnd() ?? '';
    const why = oneLine(streams?.stderr ?? '', 400) || describeEnd(end);
    throw new Error(`Git failed in ${folder}: ${why}. Mend that (git 2.38 or later is needed), and resume.`);
  }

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
    addWorktree: (name, snapshot, isLinked) =>
      step('add_worktree', [join(annex, legal(name)), snapshot, isLinked ? 'yes' : '']),
    removeWorktree: async (name) => void (await step('remove_worktree', [join(annex, legal(name))])),
    at: (other) => gitIn(host, run, other),

    commit: async ({ files, since = files, index, head, branch }, message, paths, name) =>
      (await step('commit', [since, index, head, branch, refOf(name), ...literal(paths)], message)) || undefined,

    changes: async (from, to) => changesIn(await step('changed', [from, to])),
    changesSince: async (snapshot) => changesIn(await step('changed_since', [snapshot])),
    textAt: async (snapshot, path) => decoded(await step('text_at', [snapshot, path])),
    keep: async (snapshot, name) => void (await step('keep', [refOf(name), snapshot])),
    absorb: async () => linesOf(await step('absorb')),
    handOverIgnored: async (to) => linesOf(await step('hand_over_ignored', [to])),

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
