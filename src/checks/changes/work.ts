// A run's work: the difference between the files that it started from and the files as they are now.
import {
  diffTrees,
  type FileChange,
  type FileEntry,
  type FileTree,
  findBaseline,
  isFileChange,
  isFolder,
  isTooLarge,
  type Snapshots,
} from '../../core/snapshots.ts';
import { decodeForReading } from '../../workspace/files/text-file.ts';

export interface WorkDiff {
  start: FileTree;
  now: FileTree;
  changes: FileChange[];
}

/** The files at the start of the run, updated with the user's own edits from the times when the run was stopped. */
export function loadStartingFiles(snapshots: Snapshots): FileTree {
  const start = findBaseline(snapshots)?.number ?? -1;
  const tree = new Map(snapshots.treeAt(start));
  const byUser = snapshots.list().filter(({ by, number }) => by === 'outside' && number > start);
  for (const { path, after } of byUser.flatMap(({ number }) => snapshots.changesIn(number))) {
    if (after) tree.set(path, after);
    else tree.delete(path);
  }
  return tree;
}

/** Returns undefined if snapshots do not track the workspace. */
export async function scanWork(snapshots: Snapshots, { isThorough = true } = {}): Promise<WorkDiff | undefined> {
  if (!findBaseline(snapshots)) return undefined;
  const scanned = await snapshots.scan({ isThorough });
  if (!scanned) return undefined;
  const start = loadStartingFiles(snapshots);
  const now = new Map(scanned);
  return { start, now, changes: fileChanges(start, now) };
}

/**
 * The changes to files and links. If a path is a directory on one side of a change, it counts as absent on that side.
 */
export function fileChanges(before: FileTree, after: FileTree): FileChange[] {
  const fileOnly = (entry: FileEntry | undefined): FileEntry | undefined => (isFolder(entry) ? undefined : entry);
  return diffTrees(before, after)
    .filter((change) => isFileChange(change) && !isMerelyTouched(change))
    .map(({ path, before, after }) => ({ path, before: fileOnly(before), after: fileOnly(after) }));
}

/** A file that is too large for snapshots can only be compared by its size. */
const isMerelyTouched = ({ before, after }: FileChange): boolean =>
  isTooLarge(before) && isTooLarge(after) && before?.split(' ')[1] === after?.split(' ')[1];

/** Returns an empty string unless the entry is a regular file whose content the snapshots store. */
export const readEntryText = (entry: FileEntry | undefined, snapshots: Snapshots): string =>
  entry?.startsWith('file ') ? decodeForReading(snapshots.content(entry)) : '';

export const treeReader = (
  tree: FileTree,
  snapshots: Snapshots,
): { has(path: string): boolean; textOf(path: string): string } => ({
  has: (path) => tree.has(path) && !isFolder(tree.get(path)),
  textOf: (path) => readEntryText(tree.get(path), snapshots),
});

/** Whether every line of `before` is still in `after`, in the same order. */
export function onlyAddsLines(before: string, after: string): boolean {
  const oldLines = before.trimEnd() ? before.trimEnd().split(/\r?\n/) : [];
  let matchedLines = 0;
  for (const line of after.split(/\r?\n/)) if (line === oldLines[matchedLines]) matchedLines++;
  return matchedLines === oldLines.length;
}

/** For `a/b/c.txt`, returns `a` and `a/b`. */
export function ancestorDirs(path: string): string[] {
  const names = path.split('/').slice(0, -1);
  return names.map((_, index) => names.slice(0, index + 1).join('/'));
}
