// Going back to a run's earlier files. Only what the run changed is touched, and never what someone has changed since.
import { join } from 'node:path';
import { isDamage } from '../core/damage.ts';
import { StorageError, UsageError } from '../core/errors.ts';
import type { RunHeader } from '../core/journal.ts';
import {
  baselineOf,
  differences,
  type FileChange,
  isFolder,
  isOfFile,
  isTooLarge,
  type Snapshot,
  type Snapshots,
} from '../core/snapshots.ts';
import { lastStepOf, type RunState } from '../core/state.ts';
import { listed } from '../core/text.ts';
import { catchUp, newsAfter } from '../features/undo/news.ts';
import { type Own, rolledBack } from '../features/undo/state.ts';
import { statOf } from '../workspace/paths.ts';
import { LOST } from '../workspace/snapshots/store.ts';
import { refuseRemote } from './remote.ts';
import { refuseChild, type Site, withLease } from './runs.ts';
import type { RunSettings } from './settings.ts';
import { tenureHere } from './tenure.ts';
import { snapshotsOf } from './workspace.ts';

export type Rollback =
  | { kind: 'conflict'; paths: string[] }
  /** `uncovered` could not be put back, and are as they were. */
  | { kind: 'done'; paths: string[]; uncovered: string[]; mendedGit: boolean };

/** The snapshot with the files as they were at the end of a step. */
export function numberAt(snapshots: Snapshots, state: Readonly<RunState>, step: number): number {
  const [id, steps] = [state.id, lastStepOf(state)];
  const { isFollowed, reported, gaps = [] } = state.own.changes as Own;
  // The journal knows how many there were.
  if (isFollowed && snapshots.sound() < Math.max(reported + 1, snapshots.list().length))
    throw new StorageError(`The snapshots of run ${id} are missing or damaged. ${LOST}`);
  if (!snapshots.list().length)
    throw new UsageError(
      `Run ${id} has no snapshots: it works only on copies, it never began, or its workspace had too many files.`,
    );
  const gap = gaps.findLast(([from, to]) => step >= from && step < to);
  if (gap)
    throw new StorageError(`Run ${id} has lost its snapshots of step ${step}. Choose step ${gap[1]} or a later one.`);
  if (step > steps) throw new UsageError(`Run ${id} has steps 0 to ${steps}.`);
  return step
    ? lastBefore(
        snapshots,
        (each) => each.step > step || (each.step === step && each.by !== 'run' && !hasRunLater(snapshots, each)),
      )
    : 0;
}

const hasRunLater = (snapshots: Snapshots, { number, step }: Snapshot): boolean =>
  snapshots.list().some((each) => each.number > number && each.step === step && each.by === 'run');

function lastBefore(snapshots: Snapshots, isLate: (snapshot: Snapshot) => boolean): number {
  return (snapshots.list().find(isLate)?.number ?? snapshots.list().length) - 1;
}

/** The one with the files as the next step found them, after whatever was done during a break. */
export const numberAfter = (snapshots: Snapshots, step: number): number =>
  lastBefore(snapshots, (each) => each.step > step);

/** The paths that the run or a rollback changed in the snapshots after `first`, and those that someone else did too. */
function touchedAfter(snapshots: Snapshots, first: number): { ours: Set<string>; theirs: Set<string> } {
  const [ours, theirs] = [new Set<string>(), new Set<string>()];
  const all = snapshots
    .list()
    .slice(1)
    .map((snapshot) => ({ ...snapshot, changes: snapshots.changesIn(snapshot.number) }));
  const theirWork = new Set(
    all.flatMap(({ by, changes }) => (by === 'outside' ? changes.map(({ path, after }) => `${path}\0${after}`) : [])),
  );
  for (const { by, changes } of all.slice(first)) {
    for (const { path, after } of changes) {
      (by === 'outside' ? theirs : ours).add(path);
      // A rollback takes their version away, or brings it back.
      if (by === 'rollback') theirs[theirWork.has(`${path}\0${after}`) ? 'add' : 'delete'](path);
    }
  }
  return { ours, theirs };
}

function hasContent(snapshots: Snapshots, { after }: FileChange): boolean {
  try {
    if (after?.startsWith('file ')) snapshots.content(after);
    return true;
  } catch (error) {
    if (isDamage(error)) return false;
    throw error;
  }
}

export function rollBack(
  site: Site,
  header: RunHeader,
  /** `afterBreak` keeps what was done between that step and the next. */
  { to, force, afterBreak }: { to: number | 'undo'; force?: boolean; afterBreak?: boolean },
): Promise<Rollback> {
  refuseChild(header, 'rolled back');
  refuseRemote(header, 'rolled back');
  return withLease(site, header, async (writer, recorder) => {
    const { state } = recorder;
    if (!statOf(state.folder)?.isDirectory())
      throw new UsageError(`The run's folder, ${state.folder}, is gone. Make it again, and pass --force.`);
    const snapshots = snapshotsOf(site, header, writer, state.settings as RunSettings);
    try {
      numberAt(snapshots, state, to === 'undo' ? lastStepOf(state) : to);
      const own = (): Own => state.own.changes as Own;
      await catchUp({ snapshots, diedAt: tenureHere(header.id, writer).diedAt }, own(), lastStepOf(state));
      const lastRollback = snapshots.list().findLast(({ by }) => by === 'rollback');
      if (to === 'undo' && !lastRollback) throw new UsageError(`Run ${state.id} has not been rolled back.`);
      const number =
        to === 'undo'
          ? (lastRollback?.number ?? 0) - 1
          : afterBreak
            ? numberAfter(snapshots, to)
            : numberAt(snapshots, state, to);

      const now = await snapshots.look();
      if (!now)
        throw new UsageError(
          'The workspace now has too many files to compare. Remove what is generated, and try again.',
        );
      const { ours, theirs } = touchedAfter(snapshots, number);
      const changes = differences(now, snapshots.treeAt(number)).filter(({ path }) => ours.has(path));
      // What the run has moved out of an ignored place is still the user's.
      const lost = snapshots.ignored().filter(({ path }) => !statOf(join(state.folder, path)));
      const isMoved = ({ path, after }: FileChange): boolean => !after && lost.some(({ isAt }) => isAt(path));
      const conflicts = changes.filter((change) => (theirs.has(change.path) && isOfFile(change)) || isMoved(change));
      if (conflicts.length && !force) return { kind: 'conflict', paths: conflicts.map(({ path }) => path) };

      const damaged = new Set(changes.filter((change) => !hasContent(snapshots, change)).map(({ path }) => path));
      if (damaged.size && !force)
        throw new StorageError(
          `Nothing was rolled back, because what the snapshots hold of these is damaged: ${listed([...damaged], 20)}. With --force the others are put back.`,
        );

      // What is too large to have been kept is not removed either: that could not be undone.
      const possible = changes.filter(
        ({ path, before, after }) => !isTooLarge(before) && !isTooLarge(after) && !damaged.has(path),
      );
      const missed = await snapshots.put(new Map(possible.map(({ path, after }) => [path, after])));
      const failed = new Set([...damaged, ...missed]);
      const made = (await snapshots.take({ step: lastStepOf(state), by: 'rollback' }, { isThorough: true })) ?? [];
      const paths = made.filter(isOfFile).map(({ path }) => path);
      recorder.add(
        ...newsAfter(snapshots, own().reported),
        rolledBack({
          to: to === 'undo' ? 'before the last rollback' : `step ${to}`,
          files: paths.length,
          names: listed(paths, 20),
        }),
      );
      // A folder stays while it holds ignored files, or the user's.
      const isMissed = ({ path, before, after }: FileChange): boolean =>
        isTooLarge(before) || isTooLarge(after) || (failed.has(path) && !(isFolder(before) && !after));
      return {
        kind: 'done',
        paths,
        uncovered: [...changes.filter(isMissed), ...lost].map(({ path }) => path),
        mendedGit: await snapshots.mendGit(),
      };
    } finally {
      await snapshots.close();
    }
  });
}

/** What the run changed between the ends of two steps. */
export function changesBetween(
  snapshots: Snapshots,
  state: Readonly<RunState>,
  from: number,
  to: number | 'now',
): FileChange[] {
  const start = baselineOf(snapshots)?.number ?? 0;
  const [first = 0, last = 0] = [from, to].map((step) =>
    step === 'now' ? snapshots.list().length - 1 : Math.max(start, numberAt(snapshots, state, step)),
  );
  const { ours } = touchedAfter(snapshots, Math.min(first, last));
  return differences(snapshots.treeAt(first), snapshots.treeAt(last)).filter(
    (change) => ours.has(change.path) && isOfFile(change),
  );
}
