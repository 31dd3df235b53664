// The contract of a run's snapshots: numbered states of the workspace's files, from which any of them can be put back.

/**
 * What is at a path, as a string, so that equal strings mean equal things: `file MODE DIGEST`, `link TARGET`,
 * `folder MODE`, or `large SIZE TIME` for a file whose content is not kept.
 */
export type Thing = string;

/** By the path from the root. Ignored files are not in it. */
export type Tree = ReadonlyMap<string, Thing>;

export const isFolder = (thing: Thing | undefined): boolean => thing?.startsWith('folder ') === true;
export const isTooLarge = (thing: Thing | undefined): boolean => thing?.startsWith('large ') === true;

/** Who changed the files since the snapshot before: the run, someone else while it was stopped, or a rollback. */
export type Author = 'run' | 'outside' | 'rollback';

export interface Snapshot {
  number: number;
  step: number;
  by: Author;
}

export interface FileChange {
  path: string;
  before?: Thing;
  after?: Thing;
}

export type ChangeKind = 'added' | 'modified' | 'deleted';
export const kindOf = ({ before, after }: FileChange): ChangeKind =>
  !before ? 'added' : after ? 'modified' : 'deleted';
/** Folders come and go with their files, and are not worth a mention. */
export const isOfFile = ({ before, after }: FileChange): boolean =>
  [before, after].some((thing) => thing && !isFolder(thing));

export interface Snapshots {
  /** The files as they are now. Nothing, if there are too many to follow. */
  look(options?: { isThorough: boolean }): Promise<Tree | undefined>;
  /**
   * Record what has changed, if anything has, and return that. With `upTo`, only files last changed by that time count,
   * and `withDeletions` all that have gone.
   * The first snapshot of a run holds everything, and returns it all as added.
   */
  take(
    label: Omit<Snapshot, 'number'>,
    options?: { isThorough?: boolean; upTo?: number; withDeletions?: boolean },
  ): Promise<FileChange[] | undefined>;
  /** What was ignored at the first snapshot, and whether that very file or folder is now at some path. */
  ignored(): { path: string; isAt(path: string): boolean }[];
  /** Bring git's folder back if it has been destroyed, and return whether it had. */
  mendGit(): Promise<boolean>;
  list(): Snapshot[];
  /** How many are whole, up to the first that is damaged. It reads them all. */
  sound(): number;
  /** Go on as if the run had only made that many. Only before the first look. */
  keepFirst(count: number): void;
  treeAt(number: number): Tree;
  changesIn(number: number): FileChange[];
  content(thing: Thing): Buffer;
  /** Make each path hold that thing, or nothing. Returns the paths for which that could not be done. */
  put(things: ReadonlyMap<string, Thing | undefined>): Promise<string[]>;
}

/** The snapshot that the work is measured from: after the first check, whose leavings are not the model's. */
export const baselineOf = (snapshots: Snapshots): Snapshot | undefined =>
  snapshots.list().findLast(({ step, by }) => step === 0 && by !== 'rollback');

export function differences(before: Tree, after: Tree): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, thing] of after)
    if (before.get(path) !== thing) changes.push({ path, before: before.get(path), after: thing });
  for (const [path, thing] of before) if (!after.has(path)) changes.push({ path, before: thing });
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
