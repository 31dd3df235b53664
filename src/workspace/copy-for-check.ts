// A whole copy of the workspace, installed dependencies included, for a check on other files where no overlay can be had.
import { constants } from 'node:fs';
import { cp, lstat, realpath } from 'node:fs/promises';
import { size } from '../core/text.ts';
import { retarget } from './copy.ts';

const MAX_COPY_BYTES = 10e9;

/**
 * Leaves out the folder `data`. Returns a function that makes the copy work at its own path, for when it cannot be
 * mounted at the workspace's.
 */
export async function copyForCheck(root: string, copy: string, data: string): Promise<() => Promise<void>> {
  const leftOut = await realpath(data);
  const links: string[] = [];
  let bytes = 0;
  async function filter(path: string, target: string): Promise<boolean> {
    const stats = await lstat(path);
    bytes += stats.size;
    if (bytes > MAX_COPY_BYTES)
      throw new Error(`the workspace holds more than ${size(MAX_COPY_BYTES)}, too much to copy`);
    if (stats.isSymbolicLink()) links.push(target);
    return path !== leftOut && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
  }
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  await cp(root, copy, { ...options, filter });
  return async () => {
    for (const link of links) retarget(link, root, copy);
  };
}
