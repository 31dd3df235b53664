// Translates between the paths that a model uses in the sandbox and the paths on the host.

import { isAbsolute, join, relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { globReadings } from '../../util/globs.ts';
import { isInside } from '../../util/paths.ts';

/**
 * Resolves a path as a model wrote it to the path on the host. The sandbox has its own /tmp, aliases and overlays, and
 * the file tools must reach the same file by a name as commands do.
 */
export function resolveHostPath({ root, env, sandbox }: Workspace, path: string): string {
  const isInHome = env.HOME && (path === '~' || path.startsWith('~/'));
  const absolute = resolve(root, isInHome ? env.HOME + path.slice(1) : path);
  const alias = sandbox?.aliases?.find(({ at }) => at && isInside(at, absolute));
  if (alias?.at) return join(alias.path, relative(alias.at, absolute));
  const overlayCopy = sandbox?.writtenCopyOf?.(absolute);
  if (overlayCopy) return overlayCopy;
  if (!sandbox || !isInside(sandbox.tmp, absolute) || isInside(root, absolute) || sandbox.isMounted(absolute))
    return absolute;
  return join(sandbox.realTmp, relative(sandbox.tmp, absolute));
}

/**
 * Matches a path against an allow rule. A pattern is relative to the root, unless it starts with / or ~. One without a
 * slash matches in any directory, and a directory matches everything in it.
 */
export function matchesAllowPattern(
  { root, env }: Pick<Workspace, 'root' | 'env'>,
  path: string,
  pattern: string,
): boolean {
  const glob = pattern.replace(/^~(?=\/|$)/, env.HOME ?? '~').replace(/^\.\/|(?<=.)\/$/g, '');
  if (!isAbsolute(glob) && !isInside(root, path)) return false;
  const globs = glob.includes('/') ? [glob] : [glob, `**/${glob}`];
  return picomatch.isMatch(
    isAbsolute(glob) ? path : relative(root, path) || '.',
    globs.flatMap(globReadings).flatMap((each) => [each, `${each}/**`]),
    { dot: true },
  );
}

/** A host path as commands would name it: relative to the root if it is inside, and otherwise absolute. */
export function toDisplayPath({ root, sandbox }: Workspace, path: string): string {
  if (sandbox && isInside(sandbox.realTmp, path)) return join(sandbox.tmp, relative(sandbox.realTmp, path));
  return isInside(root, path) ? relative(root, path) || '.' : path;
}

/**
 * The workspace's root as commands see it. Its alias is preferred, because a model copies a short path without
 * mistakes.
 */
export const displayRoot = ({ root, sandbox }: Workspace): string =>
  sandbox?.aliases?.find(({ path }) => path === root)?.at ?? root;
