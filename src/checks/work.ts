// What a run has changed: the files as they are now, beside those that it started from.
import {
  baselineOf,
  differences,
  type FileChange,
  type FileEntry,
  type FileTree,
  isFolder,
  isOfFile,
  isTooLarge,
  type Snapshots,
} from '../core/snapshots.ts';

export interface Work {
  start: FileTree;
  now: FileTree;
  changes: FileChange[];
}

/** The files at the start, with what the user has changed since, while the run was stopped. */
export function startingFiles(snapshots: Snapshots): FileTree {
  const start = baselineOf(snapshots)?.number ?? -1;
  const tree = new Map(snapshots.treeAt(start));
  const byUser = snapshots.list().filter(({ by, number }) => by === 'outside' && number > start);
  for (const { path, after } of byUser.flatMap(({ number }) => snapshots.changesIn(number))) {
    if (after) tree.set(path, after);
    else tree.delete(path);
  }
  return tree;
}

/** Nothing, if snapshots do not follow the workspace. */
export async function workIn(snapshots: Snapshots): Promise<Work | undefined> {
  const seen = baselineOf(snapshots) && (await snapshots.scan({ isThorough: true }));
  if (!seen) return undefined;
  const [start, now] = [startingFiles(snapshots), new Map(seen)];
  return { start, now, changes: fileChanges(start, now) };
}

/** Without folders: where one has taken a file's place or lost it to a link, that side counts as absent. */
export function fileChanges(before: FileTree, after: FileTree): FileChange[] {
  const fileOnly = (entry: FileEntry | undefined): FileEntry | undefined => (isFolder(entry) ? undefined : entry);
  return differences(before, after)
    .filter((change) => isOfFile(change) && !isMerelyTouched(change))
    .map(({ path, before, after }) => ({ path, before: fileOnly(before), after: fileOnly(after) }));
}

/** Of a file that is too large to keep, only the size can be compared. */
const isMerelyTouched = ({ before, after }: FileChange): boolean =>
  isTooLarge(before) && isTooLarge(after) && before?.split(' ')[1] === after?.split(' ')[1];

/** Empty for anything but a file whose content is kept. */
export const textOfEntry = (entry: FileEntry | undefined, snapshots: Snapshots): string =>
  entry?.startsWith('file ') ? new TextDecoder().decode(snapshots.content(entry)) : '';

export const filesIn = (
  tree: FileTree,
  snapshots: Snapshots,
): { has(path: string): boolean; textOf(path: string): string } => ({
  has: (path) => tree.has(path) && !isFolder(tree.get(path)),
  textOf: (path) => textOfEntry(tree.get(path), snapshots),
});

/** Whether every line of `before` is still there, in its order. */
export function onlyAddsLines(before: string, after: string): boolean {
  const old = before.trimEnd() ? before.trimEnd().split(/\r?\n/) : [];
  let found = 0;
  for (const line of after.split(/\r?\n/)) if (line === old[found]) found++;
  return found === old.length;
}

export const foldersAbove = (path: string): string[] =>
  path
    .split('/')
    .slice(0, -1)
    .map((_, index, names) => names.slice(0, index + 1).join('/'));
