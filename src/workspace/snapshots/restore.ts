// Restoring entries to the workspace. It never writes through a link, and never removes a directory that is not empty.
import {
  chmodSync,
  closeSync,
  fchmodSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { type FileEntry, isFolder, isTooLarge, modeOf } from '../../core/snapshots.ts';
import { codeOf } from '../../util/errors.ts';
import { tempPathFor } from '../files/text-file.ts';

/** File operations that only work in real directories below the root, with no link on the way to them. */
function createFolderAccess(root: string) {
  const known = new Set([root]);
  function statsAt(path: string): Stats | undefined {
    return isReal(dirname(path)) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  }
  function isReal(folder: string): boolean {
    if (!known.has(folder) && statsAt(folder)?.isDirectory()) known.add(folder);
    return known.has(folder);
  }
  function make(folder: string): void {
    if (isReal(folder)) return;
    make(dirname(folder));
    mkdirSync(folder);
  }
  function remove(folder: string): void {
    rmdirSync(folder);
    known.delete(folder);
  }
  return { statsAt, make, remove };
}

/**
 * Returns the paths that could not be restored. `movedFrom` maps a path to the existing file that is to be moved there.
 */
export function restoreEntries(
  root: string,
  entries: ReadonlyMap<string, FileEntry | undefined>,
  content: (entry: FileEntry) => Buffer,
  movedFrom: ReadonlyMap<string, string> = new Map(),
): string[] {
  const folders = createFolderAccess(root);
  const failed = new Set([...entries].flatMap(([path, entry]) => (isTooLarge(entry) ? [path] : [])));
  const paths = [...entries.keys()].sort();
  /** Runs one pass over `list`. A path that fails is left out of all later passes. */
  function runPass(list: string[], action: (target: string, entry: FileEntry | undefined, path: string) => void): void {
    for (const path of list.filter((one) => !failed.has(one))) {
      try {
        action(join(root, path), entries.get(path), path);
      } catch {
        failed.add(path);
      }
    }
  }

  // A directory that is about to change may have been made read-only.
  const present = new Map<string, Stats>();
  runPass(paths, (target, _, path) => {
    const stats = folders.statsAt(target);
    if (stats?.isDirectory()) chmodSync(target, stats.mode | 0o700);
    if (stats) present.set(path, stats);
  });
  runPass([...movedFrom.keys()], (target, _, path) => {
    const source = join(root, movedFrom.get(path) ?? '');
    folders.make(dirname(target));
    if (folders.statsAt(target) || !folders.statsAt(source)?.isFile()) failed.add(path);
    else renameSync(source, target);
  });
  // Remove what is in the way, deepest first. A file that stays a file is not removed, but replaced atomically below.
  runPass(paths.filter((path) => present.has(path)).reverse(), (target, entry, path) => {
    const isDirectory = present.get(path)?.isDirectory();
    if (isDirectory && !isFolder(entry)) folders.remove(target);
    else if (!isDirectory && (!entry || isFolder(entry))) unlinkSync(target);
  });
  runPass(paths, (target, entry) => {
    if (entry) folders.make(isFolder(entry) ? target : dirname(target));
    if (entry && !isFolder(entry)) replaceFile(target, entry, content);
  });
  // Modes come last and deepest first, since a directory's mode may forbid writing in it.
  runPass(paths.toReversed(), (target, entry) => {
    if (entry && isFolder(entry)) chmodSync(target, modeOf(entry));
  });
  return [...failed];
}

function replaceFile(target: string, entry: FileEntry, content: (entry: FileEntry) => Buffer): void {
  const temporary = tempPathFor(target);
  try {
    if (entry.startsWith('link ')) symlinkSync(entry.slice('link '.length), temporary);
    else {
      const bytes = content(entry);
      const file = openSync(temporary, 'wx', 0o600);
      try {
        writeFileSync(file, bytes);
        fchmodSync(file, modeOf(entry));
      } finally {
        closeSync(file);
      }
    }
    renameSync(temporary, target);
  } catch (error) {
    rmSync(temporary, { force: true });
    // A killed process had left its temporary file, which is now removed.
    if (codeOf(error) === 'EEXIST') replaceFile(target, entry, content);
    else throw error;
  }
}
