// Giving a fork the snapshots of the run that it comes from.
import {
  diffTrees,
  type FileChange,
  type FileEntry,
  type FileTree,
  hasContent,
  isTooLarge,
  modeOf,
  type Snapshot,
  type Snapshots,
} from '../../core/snapshots.ts';
import { restoreEntries } from './restore.ts';
import type { OpenSnapshots } from './snapshots.ts';

/**
 * Copies `theirs` up to snapshot `last` into `ours`, and restores that snapshot at `root`. Returns the paths that
 * failed.
 */
export async function inheritSnapshots(
  ours: OpenSnapshots,
  root: string,
  theirs: Snapshots,
  last: number,
): Promise<string[]> {
  async function restoreTree(wanted: FileTree, from: Snapshots): Promise<string[]> {
    const changes = diffTrees(await ours.scan({ isThorough: true }), wanted).filter(({ after }) => !isTooLarge(after));
    from.prefetch(changes.map(({ after }) => after));
    return restoreEntries(root, new Map(changes.map(({ path, after }) => [path, after])), from.content);
  }
  // The same content can have another entry here, since git may have it for one run and not for the other.
  const ourEntry = (path: string, entry: FileEntry | undefined): FileEntry | undefined =>
    hasContent(entry) ? ours.entryFor(path, theirs.content(entry), modeOf(entry)) : entry;

  const failed = await restoreTree(theirs.treeAt(0), theirs);
  await ours.take({ step: 0, by: 'run' }, { isThorough: true });
  const tree = new Map(ours.treeAt(0));
  const inherited: { snapshot: Snapshot; changes: FileChange[] }[] = [];
  for (const snapshot of theirs.list().slice(1, last + 1)) {
    const changes: FileChange[] = [];
    for (const { path, after: theirEntry } of theirs.changesIn(snapshot.number)) {
      const after = ourEntry(path, theirEntry);
      changes.push({ path, before: tree.get(path), after });
      if (after) tree.set(path, after);
      else tree.delete(path);
    }
    inherited.push({ snapshot, changes });
  }
  const failedAtLast = await restoreTree(tree, ours);
  for (const { snapshot, changes } of inherited) ours.append(snapshot, changes);
  return [...new Set([...failed, ...failedAtLast])];
}
