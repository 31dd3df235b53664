// Names the files that runners report by their path from the workspace's root.
import { isAbsolute, relative } from 'node:path';

export interface Places {
  /** The root as the command sees it, and the same without links. */
  roots: string[];
  /** The temp folder as the command sees it. */
  tmp: string;
}

/** The path from `folder` to `path`, if it is inside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === '..' || inner.startsWith('../') ? undefined : inner;
}

/** A file outside the root keeps its whole path. One in the temp folder has no name that the next run would share. */
export function stablePath(path: string, { roots, tmp }: Places): string | undefined {
  if (!isAbsolute(path)) return path;
  const inner = roots.map((root) => pathWithin(root, path)).find((found) => found !== undefined);
  if (inner !== undefined) return inner || '.';
  return pathWithin(tmp, path) === undefined ? path : undefined;
}

/** Test names that are made from paths must be the same in a copy of the workspace. */
export const withoutRoot = (text: string, { roots }: Places): string =>
  roots.reduce((rest, root) => (root.length > 1 ? rest.replaceAll(`${root}/`, '') : rest), text);
