// The changes in a range of snapshots, grouped by path.
import type { FileChange, SnapshotAuthor, Snapshots } from '../../core/snapshots.ts';
import { changeKey } from './store.ts';

/** `before` and `after` are the entries at the two ends of the range. */
export interface PathHistory extends FileChange {
  changes: (Pick<FileChange, 'before' | 'after'> & { by: SnapshotAuthor; number: number })[];
}

/** The history of each path that the run or a rollback changed after snapshot `first`, sorted by path. */
export function pathHistoriesAfter(snapshots: Snapshots, first: number, last = Infinity): PathHistory[] {
  const histories = new Map<string, PathHistory>();
  for (const { number, by } of snapshots.list().slice(first + 1, last + 1)) {
    for (const change of snapshots.allChangesIn(number)) {
      const { before, after } = change;
      const history = histories.get(changeKey(change)) ?? { ...change, changes: [] };
      history.after = after;
      history.changes.push({ by, number, before, after });
      histories.set(changeKey(change), history);
    }
  }
  return [...histories.values()]
    .filter(({ changes }) => changes.some(({ by }) => by !== 'outside'))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}
