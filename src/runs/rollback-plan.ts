// What a rollback will do: take back the run's changes after a snapshot, and keep everyone else's.
import { join } from 'node:path';
import { isDamage } from '../core/damage.ts';
import {
  type FileChange,
  type FileEntry,
  hasContent,
  isFileChange,
  isFolder,
  isTooLarge,
  modeOf,
  uncoveredEntry,
} from '../core/snapshots.ts';
import { statOf } from '../util/paths.ts';
import { mergeText } from '../workspace/snapshots/merge-text.ts';
import { type PathHistory, pathHistoriesAfter } from '../workspace/snapshots/path-history.ts';
import type { OpenSnapshots } from '../workspace/snapshots/snapshots.ts';
import { GENERATED_FOLDER, parentOf } from '../workspace/snapshots/walk.ts';

/** `before` is what is there now, and `after` what is to be. */
export interface PlannedChange extends FileChange {
  /** Whether `after` includes edits that someone else made later. */
  isMerged?: boolean;
}

export interface RollbackPlan {
  changes: PlannedChange[];
  /** For a file that was too large to keep: where the run has moved it. */
  movedFrom: Map<string, string>;
  /**
   * Paths where the run's changes cannot be separated from someone else's. They are in `changes` too, where the other's
   * edits are dropped.
   */
  conflicts: string[];
  /** Paths that cannot be restored because their stored content is damaged. */
  damaged: string[];
  /** Paths that cannot be restored because the snapshots did not store their content. */
  lost: string[];
  /** Files that the run put there. They stay, because each may be the only copy of something. */
  leftInPlace: string[];
  /** Ignored folders, and large ignored files, that the run has made. They stay. */
  leftAsOutput: string[];
}

export interface RollbackPlanOptions {
  snapshots: OpenSnapshots;
  root: string;
  /** The number of the snapshot to go back to. All later changes must have been recorded. */
  number: number;
  isChosen(path: string): boolean;
}

const isSmallText = (content: Buffer): boolean => content.length < 64_000 && !content.includes(0);

const CONFLICT = Symbol('conflict');

export function planRollback({ snapshots, root, number, isChosen }: RollbackPlanOptions): RollbackPlan {
  const isLater = (change: PathHistory['changes'][number]): boolean => change.number > number;
  const histories = pathHistoriesAfter(snapshots, 0).filter(({ changes }) =>
    changes.some((each) => isLater(each) && each.by !== 'outside'),
  );
  const conflicts: string[] = [];
  const all = histories.map(({ path, isIgnored, after: now, changes }): PlannedChange => {
    const target = changes.find(isLater)?.before;
    const edits = isChosen(path) ? findUserEdits(changes, number) : [];
    const wanted = applyUserEdits(path, target, edits, snapshots);
    if (wanted === CONFLICT && now !== target) conflicts.push(path);
    const after = wanted === CONFLICT ? target : wanted;
    return { path, isIgnored, before: now, after, isMerged: after !== target };
  });

  const entryOnDisk = (path: string): FileEntry | undefined => {
    const stats = statOf(join(root, path));
    return stats?.isFile() ? uncoveredEntry(stats) : undefined;
  };
  const needed = all.filter(({ before, after }) => before !== after);
  const unstored = needed.filter(({ path, after }) => isTooLarge(after) && entryOnDisk(path) !== after);
  const removals = needed.filter(({ before, after }) => !after && !isFolder(before));
  const movedFrom = findMovedFiles(unstored, removals, entryOnDisk);
  const lost = unstored.filter(({ path }) => !movedFrom.has(path));

  const sizeOf = (entry: FileEntry | undefined): string | undefined => entry?.split(' ')[1];
  const lostSizes = new Set(lost.map(({ after }) => sizeOf(after)));
  // The run may have copied, packed or split a file before it lost it. A small text file is assumed to be no such copy.
  const hasLostFiles = lost.some(({ after }) => after !== GENERATED_FOLDER);
  const mayHoldLostData = ({ path, before }: FileChange): boolean =>
    hasLostFiles &&
    hasContent(before) &&
    (lostSizes.has(sizeOf(entryOnDisk(path))) ||
      isDamaged(before, snapshots) ||
      !isSmallText(snapshots.content(before)));
  const mayBeOnlyCopy = (change: FileChange): boolean =>
    change.before !== undefined &&
    (snapshots.isFromElsewhere(change.path) ||
      (!change.after && (isTooLarge(change.before) || mayHoldLostData(change))));
  // Half of a folder of installed packages would be worse than all of it.
  const staysAsOutput = ({ path, before, after, isIgnored }: FileChange): boolean =>
    Boolean(isIgnored && !after && (!hasContent(before) || snapshots.ignoredNow().has(parentOf(path))));

  const moved = new Set(movedFrom.values());
  const possible = needed.filter(
    (change) => isChosen(change.path) && !isTooLarge(change.after) && !moved.has(change.path) && !staysAsOutput(change),
  );
  const leftInPlace = new Set(possible.filter(mayBeOnlyCopy));
  const changes = possible.filter((change) => !leftInPlace.has(change));
  snapshots.prefetch(changes.map(({ after }) => after));
  const damaged = new Set(changes.filter(({ after }) => isDamaged(after, snapshots)));
  const pathsOf = (list: Iterable<FileChange>): string[] => [...list].map(({ path }) => path);
  const changing = new Set(pathsOf(changes));
  return {
    changes: changes.filter((change) => !damaged.has(change)),
    movedFrom: new Map([...movedFrom].filter(([to, from]) => isChosen(to) || isChosen(from))),
    conflicts: conflicts.filter((path) => changing.has(path)),
    damaged: pathsOf(damaged),
    lost: pathsOf(lost).filter(isChosen),
    leftInPlace: pathsOf(leftInPlace),
    leftAsOutput: pathsOf(needed.filter(staysAsOutput)).filter(
      (path) => isChosen(path) && !snapshots.ignoredNow().has(parentOf(path)),
    ),
  };
}

/**
 * Finds where the run moved the files that were too large to store. A move keeps a file's size and modification time to
 * the nanosecond. If several files match, the one with the same name is taken.
 */
function findMovedFiles(
  unstored: FileChange[],
  removals: FileChange[],
  entryOnDisk: (path: string) => FileEntry | undefined,
): Map<string, string> {
  const movedFrom = new Map<string, string>();
  if (!unstored.length) return movedFrom;
  const candidates = new Map<FileEntry | undefined, string[]>();
  for (const { path } of removals)
    candidates.set(entryOnDisk(path), [...(candidates.get(entryOnDisk(path)) ?? []), path]);
  const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
  for (const { path, after } of unstored.filter(({ before }) => !before)) {
    const matches = candidates.get(after) ?? [];
    const named = matches.length > 1 ? matches.filter((each) => nameOf(each) === nameOf(path)) : matches;
    const [from] = named;
    if (from === undefined || named.length > 1) continue;
    movedFrom.set(path, from);
    matches.splice(matches.indexOf(from), 1);
  }
  return movedFrom;
}

type UserEdit = Pick<FileChange, 'before' | 'after'>;

/** The edits made outside the run after snapshot `number`, except those that an earlier rollback has discarded. */
function findUserEdits(changes: PathHistory['changes'], number: number): UserEdit[] {
  const lastRollback = changes.findLastIndex(({ by }) => by === 'rollback');
  const wentBackTo = changes.findIndex(({ before }) => before === changes[lastRollback]?.after);
  const edits: UserEdit[] = [];
  for (const [index, { by, before, after, number: madeIn }] of changes.entries()) {
    const wasDiscarded = wentBackTo >= 0 && index >= wentBackTo && index < lastRollback;
    if (by !== 'outside' || madeIn <= number || wasDiscarded) continue;
    // Edits that follow one another count as one, so that a line which was changed and changed back is in nobody's way.
    const last = edits.at(-1);
    if (last && last.after === before) last.after = after;
    else edits.push({ before, after });
  }
  return edits;
}

/** Applies the user's edits to `target`, each by a three-way merge. */
function applyUserEdits(
  path: string,
  target: FileEntry | undefined,
  edits: UserEdit[],
  snapshots: OpenSnapshots,
): FileEntry | undefined | typeof CONFLICT {
  function merge({ before: base, after: theirs }: UserEdit, ours: FileEntry | undefined) {
    if (ours === base || ours === theirs) return theirs;
    if (base === theirs || !isFileChange({ path, before: base, after: theirs })) return ours;
    if (!hasContent(base) || !hasContent(ours) || !hasContent(theirs)) return CONFLICT;
    if ([base, ours, theirs].some((entry) => isDamaged(entry, snapshots))) return CONFLICT;
    const content = mergeContents(snapshots.content(base), snapshots.content(ours), snapshots.content(theirs));
    const mode = modeOf(modeOf(base) === modeOf(theirs) ? ours : theirs);
    return content ? snapshots.entryFor(path, content, mode) : CONFLICT;
  }

  let result = target;
  for (const edit of edits) {
    const merged = merge(edit, result);
    if (merged === CONFLICT) return CONFLICT;
    result = merged;
  }
  return result;
}

function mergeContents(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if (base.equals(theirs)) return ours;
  if (base.equals(ours)) return theirs;
  return mergeText(base, ours, theirs);
}

function isDamaged(entry: FileEntry | undefined, snapshots: OpenSnapshots): boolean {
  try {
    if (hasContent(entry)) snapshots.content(entry);
    return false;
  } catch (error) {
    if (isDamage(error)) return true;
    throw error;
  }
}
