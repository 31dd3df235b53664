// Measures and removes directories that commands have written to.
import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The bytes that deleting each directory would free, if the later ones were deleted first. So a file with several hard
 * links counts once, for the first directory that has it, and not at all if it also has a link outside these
 * directories.
 */
export function bytesFreedBy(folders: string[]): number[] {
  const totals = folders.map(() => 0);
  const hardLinked = new Map<string, { index: number; linksLeft: number }>();

  function visit(path: string, index: number): void {
    try {
      const stats = lstatSync(path, { bigint: true });
      if (stats.isDirectory()) {
        for (const name of readdirSync(path)) visit(join(path, name), index);
        return;
      }
      const inode = `${stats.dev} ${stats.ino}`;
      const file = hardLinked.get(inode) ?? { index, linksLeft: Number(stats.nlink) };
      if (--file.linksLeft > 0) {
        hardLinked.set(inode, file);
        return;
      }
      hardLinked.delete(inode);
      // A sparse file takes less than its size.
      totals[file.index] = (totals[file.index] ?? 0) + Math.min(Number(stats.size), Number(stats.blocks) * 512);
    } catch {} // The path has vanished, or cannot be read.
  }

  for (const [index, folder] of folders.entries()) visit(folder, index);
  return totals;
}

export function removeFolder(path: string): void {
  makeFoldersWritable(path);
  rmSync(path, { recursive: true, force: true });
}

/** Some tools, such as Go, make the directories of their cache read-only, which prevents deletion. */
function makeFoldersWritable(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const entry of readdirSync(path, { withFileTypes: true }))
    if (entry.isDirectory()) makeFoldersWritable(join(path, entry.name));
}
