// Paths as models write them and as they are shown, and programs on the PATH.
import { accessSync, constants, type Stats, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Workspace } from '../core/workspace.ts';

export function locate({ root, env }: Workspace, path: string): string {
  const isInHome = env.HOME && (path === '~' || path.startsWith('~/'));
  return resolve(root, isInHome ? env.HOME + path.slice(1) : path);
}

export const isInside = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

/** From the root where it is inside it, and absolute otherwise. */
export const shown = ({ root }: Workspace, path: string): string =>
  isAbsolute(path) && isInside(root, path) ? relative(root, path) || '.' : path;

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
