// Copies a checkout's ignored files into a worktree, and copies again what a run has changed of them.
//
// This runs outside the sandbox, so it must not follow a link in the worktree to another place.

import { lstatSync, mkdirSync, realpathSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listNames } from '../../formats/user-files.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { formatBytes } from '../../util/text.ts';
import { type CopiedFile, copyTree } from '../files/copy.ts';
import { removeFolder } from '../files/folders.ts';
import type { PathMapping } from '../files/path-mapping.ts';
import { relocateCopiedFiles } from '../files/relocate.ts';
import { resolveWriteTarget } from '../files/text-file.ts';
import { folderAliases } from './origin.ts';
import type { FileToCopy } from './worktree-files.ts';

const MAX_COPIED_BYTES = 20e9;

export interface CopierOptions {
  /** The worktree's top directory. Its parent is a real path. */
  top: string;
  /** Whether the run may not read a real path. Such a file is not copied. */
  isHidden(path: string): boolean;
  /** The user's `$PWD`, which may lead to the checkout through a link. */
  shellsFolder?: string;
  signal?: AbortSignal;
}

export interface WorktreeCopier {
  /** Returns whether the file was copied. */
  copy(file: FileToCopy): Promise<boolean>;
  /** Like `copy`, in place of whatever is there. */
  replace(file: FileToCopy): Promise<void>;
  /** Rewrites the checkout's paths to the worktree's, in the files copied since the last call. */
  relocate(): void;
  /** The copies that nothing has touched since `relocate` or `refresh`. */
  listUntouched(): FileToCopy[];
  /** Makes every copy like its original again. No process may be at work in the worktree. */
  refresh(): Promise<void>;
}

interface Copy extends FileToCopy {
  source: string;
  inode?: number;
}

const lstatOf = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

/** The topmost paths in `folder` that have changed after `time`. No program can set a file's ctime back. */
function findChanged(folder: string, time: number, found: string[] = []): string[] {
  for (const name of listNames(folder)) {
    const path = `${folder}/${name}`;
    const stats = lstatSync(path);
    if (stats.ctimeMs > time) found.push(path);
    else if (stats.isDirectory()) findChanged(path, time, found);
  }
  return found;
}

export function createCopier(checkout: string, { top, isHidden, shellsFolder, signal }: CopierOptions): WorktreeCopier {
  const moves: PathMapping[] = folderAliases(checkout, shellsFolder).map((from) => ({ from, to: top }));
  const copies = new Map<string, Copy>();
  let unrelocated: CopiedFile[] = [];
  let bytes = 0;
  let readyAt = 0;

  function skips(path: string, stats: Stats): boolean {
    // The cache of build tools, which is large and holds the checkout's code.
    if (path.endsWith('/node_modules/.cache') || path === top || isHidden(path)) return true;
    bytes += stats.size;
    if (bytes <= MAX_COPIED_BYTES) return false;
    throw new Error(
      `There are over ${formatBytes(MAX_COPIED_BYTES)} of ignored files to copy. Leave some out with !PATH in .worktreeinclude.`,
    );
  }

  async function copyPath(source: string, target: string): Promise<void> {
    for (const file of await copyTree(source, target, { skips, signal })) unrelocated.push(file);
  }

  /** The worktree's commit may not ignore this directory, and the model may well run "git add -A". */
  function ignoreDependency({ path, isDependency }: FileToCopy): void {
    const rules = join(top, path, '.gitignore');
    if (isDependency && lstatOf(join(top, path))?.isDirectory() && !lstatOf(rules)) writeFileSync(rules, '*\n');
  }

  async function isInPlace(target: string): Promise<boolean> {
    return isInside(top, target) && (await resolveWriteTarget(dirname(target))) === dirname(target);
  }

  async function copy(file: FileToCopy): Promise<boolean> {
    const original = join(checkout, file.path);
    const target = join(top, file.path);
    if (!(await isInPlace(target)) || !statOf(original) || statOf(dirname(target))?.isFile() || isHidden(original))
      return false;
    if (realpathSync(dirname(original)) !== dirname(original) || lstatOf(target)) return false;

    // A link out of the checkout is replaced by a copy of what it leads to, which the run may then change.
    const real = realpathSync(original);
    if (isHidden(real) || isInside(real, checkout)) return false;
    const source = isInside(checkout, real) ? original : real;
    if (source !== original && !moves.some(({ to }) => to === target)) moves.push({ from: source, to: target });
    mkdirSync(dirname(target), { recursive: true });
    await copyPath(source, target);
    ignoreDependency(file);
    copies.set(file.path, { ...file, source, inode: lstatOf(target)?.ino });
    return true;
  }

  async function replace(file: FileToCopy): Promise<void> {
    const target = join(top, file.path);
    if (await isInPlace(target)) removeFolder(target);
    await copy(file);
  }

  function relocate(): void {
    relocateCopiedFiles(unrelocated, moves);
    unrelocated = [];
    // The clock counts whole milliseconds, and a file's times do not.
    readyAt = Date.now() + 1;
  }

  function isUntouched({ path }: Copy): boolean {
    const target = join(top, path);
    const stats = lstatOf(target);
    if (!stats || stats.ctimeMs > readyAt || realpathSync(dirname(target)) !== dirname(target)) return false;
    return !stats.isDirectory() || !findChanged(target, readyAt).length;
  }

  /** Tools keep their caches at the top of a directory of dependencies, so a change there does not renew all of it. */
  async function refreshCopy(each: Copy): Promise<void> {
    const target = join(top, each.path);
    if (!(await isInPlace(target))) throw new Error(`${each.path} is behind a link.`);
    const stats = lstatOf(target);
    if (!stats?.isDirectory() || stats.ino !== each.inode) {
      if (!isUntouched(each)) await replace(each);
      return;
    }
    const changed = findChanged(target, readyAt);
    const atTop = stats.ctimeMs > readyAt ? listNames(each.source).map((name) => join(target, name)) : [];
    for (const path of changed) removeFolder(path);
    for (const path of new Set([...changed, ...atTop])) {
      const source = each.source + path.slice(target.length);
      if (!lstatOf(path) && lstatOf(source)) await copyPath(source, path);
    }
    ignoreDependency(each);
  }

  return {
    copy,
    replace,
    relocate,
    listUntouched: () =>
      [...copies.values()].filter(isUntouched).map(({ path, isDependency }) => ({ path, isDependency })),
    async refresh() {
      bytes = 0;
      for (const each of [...copies.values()]) await refreshCopy(each);
      relocate();
    },
  };
}
