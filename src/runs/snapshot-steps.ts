// From a run's steps to its snapshots, and what the run changed between two steps.

import { type FileChange, findBaseline, isFileChange, type Snapshot, type Snapshots } from '../core/snapshots.ts';
import type { RunState } from '../core/state.ts';
import { undoState } from '../features/undo/contract.ts';
import { StorageError, UsageError } from '../util/errors.ts';
import { pathHistoriesAfter } from '../workspace/snapshots/path-history.ts';
import { LOST_SNAPSHOTS_HINT } from '../workspace/snapshots/store.ts';

/** The number of the snapshot with the files as they were at the end of a step. */
export function snapshotAtStep(snapshots: Snapshots, state: Readonly<RunState>, step: number): number {
  const { id, snapshotStep: steps } = state;
  const { isFollowed, lastReportedSnapshot, gaps = [] } = undoState(state);
  // The journal records how many snapshots were taken, which reveals missing ones.
  if (isFollowed && snapshots.countIntact() < Math.max(lastReportedSnapshot + 1, snapshots.list().length))
    throw new StorageError(`The snapshots of run ${id} are missing or damaged. ${LOST_SNAPSHOTS_HINT}`);
  if (!snapshots.list().length)
    throw new UsageError(`Run ${id} has no snapshots: it works only on copies, or it never began.`);
  const gap = gaps.findLast(([from, to]) => step >= from && step < to);
  if (gap)
    throw new StorageError(`Run ${id} has lost its snapshots of step ${step}. Choose step ${gap[1]} or a later one.`);
  if (step > steps) throw new UsageError(`Run ${id} has steps 0 to ${steps}.`);
  if (step === 0) return 0;
  const isAfterStep = (snapshot: Snapshot): boolean =>
    snapshot.step > step ||
    (snapshot.step === step && snapshot.by !== 'run' && !hasLaterSnapshotByRun(snapshots, snapshot));
  return lastSnapshotBefore(snapshots, isAfterStep);
}

const hasLaterSnapshotByRun = (snapshots: Snapshots, { number, step }: Snapshot): boolean =>
  snapshots.list().some((each) => each.number > number && each.step === step && each.by === 'run');

function lastSnapshotBefore(snapshots: Snapshots, isLate: (snapshot: Snapshot) => boolean): number {
  return (snapshots.list().find(isLate)?.number ?? snapshots.list().length) - 1;
}

/**
 * The number of the snapshot with the files as the next step found them, including what was changed while the run was
 * stopped.
 */
export const snapshotBeforeNextStep = (snapshots: Snapshots, step: number): number =>
  lastSnapshotBefore(snapshots, (each) => each.step > step);

/**
 * What the run changed between the ends of two steps. An ignored file is included only if `isShownIgnored` accepts it.
 */
export function changesBetween(
  snapshots: Snapshots,
  state: Readonly<RunState>,
  from: number,
  to: number | 'now',
  isShownIgnored: (path: string) => boolean = () => false,
): FileChange[] {
  const start = findBaseline(snapshots)?.number ?? 0;
  const numberFor = (step: number | 'now'): number =>
    step === 'now' ? snapshots.list().length - 1 : Math.max(start, snapshotAtStep(snapshots, state, step));
  const first = numberFor(from);
  const last = numberFor(to);
  const changes = pathHistoriesAfter(snapshots, Math.min(first, last), Math.max(first, last))
    .filter(({ path, isIgnored }) => !isIgnored || isShownIgnored(path))
    .map(({ path, before, after }) =>
      first <= last ? { path, before, after } : { path, before: after, after: before },
    )
    .filter((change) => change.before !== change.after && isFileChange(change));
  snapshots.prefetch(changes.flatMap(({ before, after }) => [before, after]));
  return changes;
}

/** One change for each path, from its first state to its last. */
export function combineChanges(changes: FileChange[]): FileChange[] {
  const byPath = new Map<string, FileChange>();
  for (const change of changes)
    byPath.set(change.path, { ...(byPath.get(change.path) ?? change), after: change.after });
  return [...byPath.values()]
    .filter(({ before, after }) => before !== after)
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}
