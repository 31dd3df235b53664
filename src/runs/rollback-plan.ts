// What a rollback will do: take back the run's changes after a snapshot, and keep everyone else's.
import { join } from 'node:path';
import { isDamage } from '../core/damage.ts';
import {
  type FileChange,
  type FileEntry,
  hasContent,
  isFolder,
  isOfFile,
  isTooLarge,
  modeOf,
  uncoveredEntry,
} from '../core/snapshots.ts';
import { statOf } from '../util/paths.ts';
import { mergeText } from '../workspace/snapshots/merge-text.ts';
import { historiesAfter, type PathHistory } from '../workspace/snapshots/path-history.ts';
import type { OpenSnapshots } from '../workspace/snapshots/snapshots.ts';
import { GENERATED_FOLDER, parentOf } from '../workspace/snapshots/walk.ts';

/** `before` is what is there now, and `after` what is to be. */
export interface PlannedChange extends FileChange {
  /** It holds later edits of someone else's. */
  isMerged?: boolean;
}

export interface RollbackPlan {
  changes: PlannedChange[];
  /** For a file that was too large to keep: where the run has moved it. */
  movedFrom: Map<string, string>;
  /** Paths on which the run's and someone else's changes cannot be told apart. They are among the `changes`, without the latter. */
  conflicts: string[];
  /** Their stored content is damaged. */
  damaged: string[];
  /** What they held was not kept. */
  lost: string[];
  /** The run has put them there, and each may be the only copy of something, so they stay. */
  leftInPlace: string[];
  /** Ignored folders, and large ignored files, that the run has made. They stay. */
  leftAsOutput: string[];
}

export interface PlanOptions {
  snapshots: OpenSnapshots;
  root: string;
  /** Of the snapshot to go back to. All later changes must have been recorded. */
  number: number;
  isChosen(path: string): boolean;
}

const isSmallText = (content: Buffer): boolean => content.length < 64_000 && !content.includes(0);

const CONFLICT = Symbol('conflict');

export function planRollback({ snapshots, root, number, isChosen }: PlanOptions): RollbackPlan {
  const isLater = (change: PathHistory['changes'][number]): boolean => change.number > number;
  const histories = historiesAfter(snapshots, 0).filter(({ changes }) =>
    changes.some((each) => isLater(each) && each.by !== 'outside'),
  );
  const conflicts: string[] = [];
  const all = histories.map(({ path, isIgnored, after: now, changes }): PlannedChange => {
    const target = changes.find(isLater)?.before;
    const edits = isChosen(path) ? usersEdits(changes, number) : [];
    const wanted = withEdits(path, target, edits, snapshots);
    if (wanted === CONFLICT && now !== target) conflicts.push(path);
    const after = wanted === CONFLICT ? target : wanted;
    return { path, isIgnored, before: now, after, isMerged: after !== target };
  });

  const entryOnDisk = (path: string): FileEntry | undefined => {
    const stats = statOf(join(root, path));
    return stats?.isFile() ? uncoveredEntry(stats) : undefined;
  };
  const needed = all.filter(({ before, after }) => before !== after);
  const unkept = needed.filter(({ path, after }) => isTooLarge(after) && entryOnDisk(path) !== after);
  const removals = needed.filter(({ before, after }) => !after && !isFolder(before));
  const movedFrom = movesBack(unkept, removals, entryOnDisk);
  const lost = unkept.filter(({ path }) => !movedFrom.has(path));

  const sizeIn = (entry: FileEntry | undefined): string | undefined => entry?.split(' ')[1];
  const lostSizes = new Set(lost.map(({ after }) => sizeIn(after)));
  // What is lost may have been copied, packed or split first. A small text is taken for no such thing.
  const hasLostFiles = lost.some(({ after }) => after !== GENERATED_FOLDER);
  const mayHoldLostData = ({ path, before }: FileChange): boolean =>
    hasLostFiles &&
    hasContent(before) &&
    (lostSizes.has(sizeIn(entryOnDisk(path))) ||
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
  snapshots.readAhead(changes.map(({ after }) => after));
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

/** A move keeps a file's size and its time to the nanosecond. Of several such files, the one with the same name is taken. */
function movesBack(
  unkept: FileChange[],
  removals: FileChange[],
  entryOnDisk: (path: string) => FileEntry | undefined,
): Map<string, string> {
  const movedFrom = new Map<string, string>();
  if (!unkept.length) return movedFrom;
  const candidates = new Map<FileEntry | undefined, string[]>();
  for (const { path } of removals)
    candidates.set(entryOnDisk(path), [...(candidates.get(entryOnDisk(path)) ?? []), path]);
  const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
  for (const { path, after } of unkept.filter(({ before }) => !before)) {
    const alike = candidates.get(after) ?? [];
    const named = alike.length > 1 ? alike.filter((each) => nameOf(each) === nameOf(path)) : alike;
    const [from] = named;
    if (from === undefined || named.length > 1) continue;
    movedFrom.set(path, from);
    alike.splice(alike.indexOf(from), 1);
  }
  return movedFrom;
}

type Edit = Pick<FileChange, 'before' | 'after'>;

/** Those after snapshot `number`, unless a rollback has since gone back to a state from before them. */
function usersEdits(changes: PathHistory['changes'], number: number): Edit[] {
  const lastRollback = changes.findLastIndex(({ by }) => by === 'rollback');
  const wentBackTo = changes.findIndex(({ before }) => before === changes[lastRollback]?.after);
  const edits: Edit[] = [];
  for (const [index, { by, before, after, number: madeIn }] of changes.entries()) {
    const wasForcedOut = wentBackTo >= 0 && index >= wentBackTo && index < lastRollback;
    if (by !== 'outside' || madeIn <= number || wasForcedOut) continue;
    // Edits that follow one another count as one, so that a line which was changed and changed back is in nobody's way.
    const last = edits.at(-1);
    if (last && last.after === before) last.after = after;
    else edits.push({ before, after });
  }
  return edits;
}

function withEdits(
  path: string,
  target: FileEntry | undefined,
  edits: Edit[],
  snapshots: OpenSnapshots,
): FileEntry | undefined | typeof CONFLICT {
  function merge({ before: base, after: theirs }: Edit, ours: FileEntry | undefined) {
    if (ours === base || ours === theirs) return theirs;
    if (base === theirs || !isOfFile({ path, before: base, after: theirs })) return ours;
    if (!hasContent(base) || !hasContent(ours) || !hasContent(theirs)) return CONFLICT;
    if ([base, ours, theirs].some((entry) => isDamaged(entry, snapshots))) return CONFLICT;
    const [old, one, other] = [snapshots.content(base), snapshots.content(ours), snapshots.content(theirs)];
    const content = old.equals(other) ? one : old.equals(one) ? other : mergeText(old, one, other);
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

function isDamaged(entry: FileEntry | undefined, snapshots: OpenSnapshots): boolean {
  try {
    if (hasContent(entry)) snapshots.content(entry);
    return false;
  } catch (error) {
    if (isDamage(error)) return true;
    throw error;
  }
}
