// The origins of a workspace: the directories that it is a copy of, as a worktree or a fork, and how their paths map to
// it.

import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { findRepositoryTop, isInside, statOf } from '../../util/paths.ts';
import { identityMapping, type PathMapping, remapPath } from '../files/path-mapping.ts';
import { findGitCommonDir } from '../sandbox/mounts.ts';

export interface WorkspaceOrigin {
  /** The directory that was copied, and its copy. For a worktree, the top directories of the two. */
  checkout: string;
  worktree: string;
  /** Paths in the checkout that have no counterpart in the copy, and are used where they are. */
  shared: string[];
  moves: PathMapping[];
}

export interface OriginContext {
  env: Workspace['env'];
  /** Paths that are used where they are. Those outside the checkout do not matter. */
  shared: string[];
}

export const movesOf = (origins: WorkspaceOrigin[]): PathMapping[] => origins.flatMap(({ moves }) => moves);

/**
 * Returns one origin. It returns none if the checkout is gone, or contains the home directory and so the user's tools.
 */
export function originsOfCopy(checkout: string, worktree: string, { env, shared }: OriginContext): WorkspaceOrigin[] {
  if (checkout === worktree || !statOf(checkout) || (env.HOME && isInside(checkout, env.HOME))) return [];
  // Conda writes its prefix into binaries, so its environment cannot be copied.
  const kept = [worktree, env.CONDA_PREFIX ?? '', ...shared].filter(
    (path) => path !== checkout && isInside(checkout, path),
  );
  const moves = [
    ...folderAliases(checkout, env.PWD).map((from) => ({ from, to: worktree })),
    ...kept.map(identityMapping),
  ];
  return [{ checkout, worktree, shared: kept, moves }];
}

/**
 * The origins of `folder`, if it is in another worktree of the repository that `parent` is in, and otherwise none. The
 * parent comes first, followed by the parent's own origins.
 */
export function originsOfWorktree(
  parent: { root: string; origins: WorkspaceOrigin[] },
  folder: string,
  { env, shared }: OriginContext,
): WorkspaceOrigin[] {
  const repository = findGitCommonDir(folder);
  if (!repository || repository !== findGitCommonDir(parent.root)) return [];
  const nearest = originsOfCopy(findRepositoryTop(parent.root), findRepositoryTop(folder), {
    env,
    shared: [repository, ...shared],
  });
  if (!nearest.length) return [];
  const onward = (path: string): string => remapPath(path, movesOf(nearest));
  const earlier = parent.origins.map((origin) => ({
    ...origin,
    worktree: onward(origin.worktree),
    moves: origin.moves.map(({ from, to }) => ({ from, to: onward(to) })),
  }));
  return [...nearest, ...earlier];
}

/** The real path of a directory, and its path as the user's shell knows it, if that leads through a link. */
export function folderAliases(folder: string, shellsFolder: string | undefined): string[] {
  if (!shellsFolder || !statOf(shellsFolder)) return [folder];
  const other = resolve(shellsFolder, relative(realpathSync(shellsFolder), folder));
  return other !== folder && statOf(other) && realpathSync(other) === folder ? [folder, other] : [folder];
}
