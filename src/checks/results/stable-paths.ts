// Turns the paths that runners report into paths that are the same in every run: relative to the workspace's root.
import { isAbsolute, relative } from 'node:path';

export interface CheckPaths {
  /** The root as the command sees it, and the same path with links resolved. */
  roots: string[];
  /** The temp directory as the command sees it. */
  tmp: string;
}

/** The path from `folder` to `path`, if it is inside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === '..' || inner.startsWith('../') ? undefined : inner;
}

/**
 * A file outside the root keeps its absolute path. A file in the temp directory gives undefined, since its path would
 * differ in the next run.
 */
export function stablePath(path: string, { roots, tmp }: CheckPaths): string | undefined {
  if (!isAbsolute(path)) return path;
  const inner = roots.map((root) => pathWithin(root, path)).find((found) => found !== undefined);
  if (inner !== undefined) return inner || '.';
  return pathWithin(tmp, path) === undefined ? path : undefined;
}

/**
 * Removes the root from any path in `text`, so that a test named after a path has the same name in a copy of the
 * workspace.
 */
export const withoutRoot = (text: string, { roots }: CheckPaths): string =>
  roots.reduce((rest, root) => (root.length > 1 ? rest.replaceAll(`${root}/`, '') : rest), text);
