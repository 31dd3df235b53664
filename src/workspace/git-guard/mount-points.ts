// The control files that the sandbox has mounted read-only, so that only the user can have changed them.
//
// Linux drops such a mount when its file is replaced from outside, which is how "git config" writes. That one change
// counts as the user's. From then on the file is guarded like any other.

import { type FSWatcher, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isInside } from '../../util/paths.ts';
import { bufferOf, lstatAt } from './byte-paths.ts';

/** By the path, which is a byte string. */
export type ReadOnlyMountPoints = Record<string, { inode: number; folderInode?: number }>;

export const recordMountPoints = (paths: string[]): ReadOnlyMountPoints =>
  Object.fromEntries(
    paths.flatMap((path) => {
      const inode = lstatAt(path)?.ino;
      return inode === undefined ? [] : [[path, { inode, folderInode: lstatAt(dirname(path))?.ino }]];
    }),
  );

/** A command can put another file at a mount's path only by moving a directory above it. */
export const isMounted = (points: ReadOnlyMountPoints, path: string): boolean =>
  Object.entries(points).some(
    ([point, { folderInode }]) => isInside(point, path) && lstatAt(dirname(point))?.ino === folderInode,
  );

export const findDroppedMounts = (points: ReadOnlyMountPoints): string[] =>
  Object.entries(points).flatMap(([path, { inode }]) => (lstatAt(path)?.ino === inode ? [] : path));

/** Reports a dropped mount at once, before a command can write the file too. Returns a function that ends the watch. */
export function watchMountPoints(points: ReadOnlyMountPoints, onDropped: () => void): () => void {
  const names = new Set(Object.keys(points).map((path) => basename(path)));
  const watchers: FSWatcher[] = [];
  for (const folder of new Set(Object.keys(points).map(dirname))) {
    try {
      const watcher = watch(bufferOf(folder), { persistent: false, encoding: 'latin1' }, (_, name) => {
        if (name && names.has(name) && findDroppedMounts(points).length) onDropped();
      });
      watchers.push(watcher.on('error', () => {}));
    } catch {} // The system has no watches left. The next sweep sees it.
  }
  return () => {
    for (const watcher of watchers) watcher.close();
  };
}
