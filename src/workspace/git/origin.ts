// The checkout that a worktree was made from, and how its paths translate to the worktree's.
import { realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { type Move, staying } from '../moves.ts';
import { isInside, statOf } from '../paths.ts';
import { repositoryOf } from '../sandbox/mounts.ts';

export interface Origin {
  /** The top folders of the two. */
  checkout: string;
  worktree: string;
  /** Paths in the checkout that have no counterpart in the worktree, and are used where they are. */
  shared: string[];
  moves: Move[];
}

export function topOf(folder: string): string {
  return statOf(join(folder, '.git')) || dirname(folder) === folder ? folder : topOf(dirname(folder));
}

/** Nothing, unless `folder` is in another worktree of the repository that `origin` is in. `shared` may name any paths. */
export function originOf(origin: string, folder: string, env: Workspace['env'], shared: string[]): Origin | undefined {
  const [checkout, worktree] = [topOf(origin), topOf(folder)];
  const repository = checkout !== worktree && repositoryOf(folder);
  if (!repository || repository !== repositoryOf(origin)) return undefined;
  // A repository of the whole home folder holds the user's tools too.
  if (env.HOME && isInside(checkout, env.HOME)) return undefined;

  // Conda writes its prefix into binaries, so its environment cannot be copied.
  const kept = [repository, worktree, env.CONDA_PREFIX ?? '', ...shared].filter(
    (path) => path !== checkout && isInside(checkout, path),
  );
  const moves = [...namesOfFolder(checkout, env.PWD).map((from) => ({ from, to: worktree })), ...kept.map(staying)];
  return { checkout, worktree, shared: kept, moves };
}

/** The user's shell may know the folder by a path that leads through a link. */
export function namesOfFolder(folder: string, shellsFolder: string | undefined): string[] {
  if (!shellsFolder || !statOf(shellsFolder)) return [folder];
  const other = resolve(shellsFolder, relative(realpathSync(shellsFolder), folder));
  return other !== folder && statOf(other) && realpathSync(other) === folder ? [folder, other] : [folder];
}
