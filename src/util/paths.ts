// Comparing paths, and looking things up on disk without throwing.
import { accessSync, constants, type Dirent, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { delimiter, dirname, join, sep } from 'node:path';

/** Whether `path` is `folder` or under it. Both must be absolute and normalized. */
export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === sep ? folder : folder + sep);

/** Undefined if `path` cannot be stat-ed, for whatever reason. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Empty if `folder` is missing, is not a directory, or cannot be read. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Like `realpath`, but the path need not exist: the missing part is appended to its nearest existing ancestor. */
export function realPathOf(path: string): string {
  if (statOf(path)) return realpathSync.native(path);
  const parent = join(path, '..');
  return join(realPathOf(parent), path.slice(parent.length));
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const candidates = (env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => statOf(path)?.isFile() && canAccess(path, constants.X_OK));
}

export function canAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** The directories above `path`, the nearest first. */
export const ancestorsOf = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestorsOf(dirname(path))];

/** From the file system's root down to `path` itself. */
export const ancestorsAndSelf = (path: string): string[] => [path, ...ancestorsOf(path)].reverse();

/** The nearest directory at or above `folder` that has a `.git`. If there is none, the root of the file system. */
export function findRepositoryTop(folder: string): string {
  return statOf(join(folder, '.git')) || dirname(folder) === folder ? folder : findRepositoryTop(dirname(folder));
}

/** From the root of the git repository down to `folder`. Outside a repository it returns `folder` alone. */
export function foldersFromRepositoryRoot(folder: string): string[] {
  const folders = ancestorsAndSelf(folder);
  // With no match the index is -1, which leaves the last folder.
  return folders.slice(folders.findLastIndex((each) => statOf(join(each, '.git'))));
}
