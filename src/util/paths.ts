// Paths as models write them and as they are shown, and programs on the PATH.
import { accessSync, constants, type Stats, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../core/workspace.ts';

/** The sandbox has a temporary folder of its own, and the file tools must mean the same one by its name. */
export function locate({ root, env, sandbox }: Workspace, path: string): string {
  const isInHome = env.HOME && (path === '~' || path.startsWith('~/'));
  const absolute = resolve(root, isInHome ? env.HOME + path.slice(1) : path);
  const alias = sandbox?.aliases?.find(({ at }) => at && isInside(at, absolute));
  if (alias?.at) return join(alias.path, relative(alias.at, absolute));
  const written = sandbox?.writtenCopyOf?.(absolute);
  if (written) return written;
  if (!sandbox || !isInside(sandbox.tmp, absolute) || isInside(root, absolute) || sandbox.isMounted(absolute))
    return absolute;
  return join(sandbox.realTmp, relative(sandbox.tmp, absolute));
}

/** A pattern starts at the root, at / or at ~. One without a slash is for any folder, and a folder is for all in it. */
export function pathFits({ root, env }: Pick<Workspace, 'root' | 'env'>, path: string, pattern: string): boolean {
  const glob = pattern.replace(/^~(?=\/|$)/, env.HOME ?? '~').replace(/^\.\/|(?<=.)\/$/g, '');
  if (!isAbsolute(glob) && !isInside(root, path)) return false;
  const globs = glob.includes('/') ? [glob] : [glob, `**/${glob}`];
  return picomatch.isMatch(
    isAbsolute(glob) ? path : relative(root, path) || '.',
    globs.flatMap((each) => [each, `${each}/**`]),
    { dot: true },
  );
}

/** Both are absolute, with no dots. */
export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === sep ? folder : folder + sep);

/** From the root where it is inside it, and otherwise absolute, as commands would name it. */
export function shown({ root, sandbox }: Workspace, path: string): string {
  if (sandbox && isInside(sandbox.realTmp, path)) return join(sandbox.tmp, relative(sandbox.realTmp, path));
  return isInside(root, path) ? relative(root, path) || '.' : path;
}

/** A short name is one that a model copies without mistakes. */
export const nameOfRoot = ({ root, sandbox }: Workspace): string =>
  sandbox?.aliases?.find(({ path }) => path === root)?.at ?? root;

/** Nothing if there is nothing at `path`, for whatever reason. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function findProgram(name: string, env: Workspace['env']): string | undefined {
  const candidates = (env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => statOf(path)?.isFile() && may(path, constants.X_OK));
}

export function may(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}
