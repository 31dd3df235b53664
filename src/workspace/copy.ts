// Copying a workspace so that nothing in the copy leads back to it.
import { constants, cpSync, lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { isInside, statOf } from './paths.ts';

/** Returns the copy's links, and what was left out: a linked worktree's `.git`, and Python's virtual environments. */
export function copyFolder(from: string, to: string, data: string): { links: string[]; leftOut: string[] } {
  const [links, leftOut, own]: [string[], string[], string] = [[], [], realpathSync(data)];
  function filter(path: string): boolean {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const name = relative(from, path);
    const isTied = stats?.isFile() ? name === '.git' : name && stats?.isDirectory() && statOf(join(path, 'pyvenv.cfg'));
    if (isTied) leftOut.push(name);
    if (stats?.isSymbolicLink()) links.push(join(to, name));
    return !isTied && path !== own && Boolean(stats?.isFile() || stats?.isDirectory() || stats?.isSymbolicLink());
  }
  try {
    mkdirSync(to, { recursive: true });
    const options = {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: constants.COPYFILE_FICLONE,
    };
    if (statOf(from)) cpSync(from, to, { ...options, filter });
    return { links, leftOut };
  } catch (error) {
    throw new UsageError(`${from} could not be copied: ${messageOf(error)}.`);
  }
}

export function retarget(link: string, from: string, to: string): void {
  const target = lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(link);
  if (!target || !isInside(from, target)) return;
  rmSync(link);
  symlinkSync(to + target.slice(from.length), link);
}
