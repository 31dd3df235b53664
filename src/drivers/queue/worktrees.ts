// The worktrees of a queue. There is one for each task at work, and the next task reuses it, since copying a project's
// dependencies takes longer than a short task does.

import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { listNames } from '../../formats/user-files.ts';
import { findRepositoryTop, statOf } from '../../util/paths.ts';
import { createWorktree, type NewWorktree } from '../../workspace/git/worktree.ts';
import { type CopierOptions, createCopier } from '../../workspace/git/worktree-copies.ts';
import type { QueueContext } from './context.ts';

export interface WorktreePool {
  /** The directory in that worktree which corresponds to the user's. */
  folderOf(slot: number): string;
  /** Gets a worktree of that commit ready. `use` must record that a task holds it. */
  take(commit: string, use: (slot: number) => Promise<void>): Promise<void>;
  /** The dependencies that can be taken out of a worktree while its task is paused, since they are still plain copies. */
  listSpareDependencies(slot: number): string[];
  removeDependencies(slot: number, paths: string[]): Promise<void>;
  restoreDependencies(slot: number, paths: string[]): Promise<void>;
  /** Removes the worktrees that no task holds. */
  removeFree(): Promise<void>;
}

export function createWorktreePool({ own, host, runGitStep }: QueueContext): WorktreePool {
  const { workspace, signal } = host;
  const checkout = findRepositoryTop(workspace.root);
  const parent = realpathSync(workspace.worktreesDir);
  /** Those that this process has made, and so can reset. */
  const reusable = new Map<number, NewWorktree>();
  /** Those that are being made or removed. */
  const busy = new Set<number>();

  const topOf = (slot: number): string => join(parent, `task-${slot}`);
  const optionsFor = (slot: number): CopierOptions => ({
    top: topOf(slot),
    isHidden: (path) => workspace.access(path) === 'hidden',
    shellsFolder: workspace.env.PWD,
    signal,
  });
  const slotsInUse = (): Set<number> =>
    new Set([...busy, ...own.keptSlots, ...own.tasks.flatMap(({ worktree }) => worktree?.slot ?? [])]);

  function findFreeSlot(): number {
    const inUse = slotsInUse();
    let slot = 1;
    while (inUse.has(slot)) slot++;
    return [...reusable.keys()].find((each) => !inUse.has(each)) ?? slot;
  }

  async function tryReset(slot: number, commit: string): Promise<boolean> {
    const worktree = reusable.get(slot);
    const hasSubmodules = (): boolean => Boolean(statOf(join(topOf(slot), '.gitmodules')));
    if (!worktree || hasSubmodules()) return false;
    // Whatever a task has done to make the reset fail, a new worktree is rid of it.
    return worktree.reset(commit).then(
      () => !hasSubmodules(),
      () => false,
    );
  }

  async function remove(slot: number): Promise<void> {
    reusable.delete(slot);
    await runGitStep(workspace.root, 'remove_worktree', [topOf(slot)]);
  }

  async function create(slot: number, commit: string): Promise<void> {
    if (statOf(topOf(slot))) await remove(slot);
    const worktree = await createWorktree({ ...optionsFor(slot), folder: workspace.root, commit, runStep: runGitStep });
    await runGitStep(topOf(slot), 'lock_worktree');
    reusable.set(slot, worktree);
  }

  return {
    folderOf: (slot) => join(topOf(slot), relative(checkout, workspace.root)),

    async take(commit, use) {
      const slot = findFreeSlot();
      busy.add(slot);
      try {
        if (!(await tryReset(slot, commit))) await create(slot, commit);
        await use(slot);
      } finally {
        busy.delete(slot);
      }
    },

    listSpareDependencies: (slot) =>
      (reusable.get(slot)?.copier.listUntouched() ?? []).flatMap(({ path, isDependency }) =>
        isDependency ? path : [],
      ),

    async removeDependencies(slot, paths) {
      if (paths.length) await runGitStep(topOf(slot), 'remove_paths', paths);
    },

    async restoreDependencies(slot, paths) {
      const copier = createCopier(checkout, optionsFor(slot));
      // A crash may have left a part of one.
      for (const path of paths) await copier.replace({ path, isDependency: true });
      copier.relocate();
    },

    async removeFree() {
      const present = listNames(parent).flatMap((name) => Number(/^task-(\d+)$/.exec(name)?.[1]) || []);
      for (const slot of present) {
        if (slotsInUse().has(slot)) continue;
        busy.add(slot);
        await remove(slot).finally(() => busy.delete(slot));
      }
    },
  };
}
