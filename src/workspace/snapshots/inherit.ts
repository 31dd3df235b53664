// Giving a fork the snapshots of the run that it comes from.
import {
  differences,
  type FileChange,
  type FileEntry,
  type FileTree,
  hasContent,
  isTooLarge,
  modeOf,
  type Snapshots,
} from '../../core/snapshots.ts';
import { putEntries } from './put.ts';
import type { OpenSnapshots } from './snapshots.ts';

/** Take on the snapshots up to `last`, and make the files at `root` those of that one. Returns what could not be made. */
export async function inheritSnapshots(
  ours: OpenSnapshots,
  root: string,
  theirs: Snapshots,
  last: number,
): Promise<string[]> {
  async function makeFiles(wanted: FileTree, from: Snapshots): Promise<string[]> {
    const changes = differences(await ours.scan({ isThorough: true }), wanted).filter(
      ({ after }) => !isTooLarge(after),
    );
    from.readAhead(changes.map(({ after }) => after));
    return putEntries(root, new Map(changes.map(({ path, after }) => [path, after])), from.content);
  }
  // The same content can have another entry here, since git may have it for one run and not for the other.
  const ourEntry = (path: string, entry: FileEntry | undefined): FileEntry | undefined =>
    hasContent(entry) ? ours.entryFor(path, theirs.content(entry), modeOf(entry)) : entry;

  const failed = await makeFiles(theirs.treeAt(0), theirs);
  await ours.take({ step: 0, by: 'run' }, { isThorough: true });
  const tree = new Map(ours.treeAt(0));
  const inherited = theirs
    .list()
    .slice(1, last + 1)
    .map((snapshot) => {
      const changes = theirs.changesIn(snapshot.number).map(({ path, after: theirEntry }): FileChange => {
        const [before, after] = [tree.get(path), ourEntry(path, theirEntry)];
        if (after) tree.set(path, after);
        else tree.delete(path);
        return { path, before, after };
      });
      return { snapshot, changes };
    });
  const failedAtLast = await makeFiles(tree, ours);
  for (const { snapshot, changes } of inherited) ours.append(snapshot, changes);
  return [...new Set([...failed, ...failedAtLast])];
}
