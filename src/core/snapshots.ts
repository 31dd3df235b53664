// The contract of a run's snapshots: numbered states of the workspace's files, any of which can be restored.

/**
 * What is at a path, as a string, so that equal strings mean equal content: `file MODE DIGEST`, `link TARGET` or
 * `folder MODE`. `large SIZE TIME` is a file whose content is not stored, and `large folder …` is a directory whose
 * files are not covered.
 */
export type FileEntry = string;

/** Entries by their path from the workspace's root. */
export type FileTree = ReadonlyMap<string, FileEntry>;

export const isFolder = (entry: FileEntry | undefined): boolean => entry?.startsWith('folder ') === true;
export const isTooLarge = (entry: FileEntry | undefined): boolean => entry?.startsWith('large ') === true;
export const hasContent = (entry: FileEntry | undefined): entry is FileEntry => entry?.startsWith('file ') === true;
export const modeOf = (entry: FileEntry): number => Number.parseInt(entry.split(' ')[1] ?? '', 8);
/** The entry of a file whose content is not stored. A change to it is noticed, but cannot be rolled back. */
export const uncoveredEntry = ({ size, mtimeMs }: { size: number; mtimeMs: number }): FileEntry =>
  `large ${size} ${mtimeMs}`;

/**
 * Who changed the files since the previous snapshot. `outside` is anyone else, while none of the run's commands ran.
 */
export type SnapshotAuthor = 'run' | 'outside' | 'rollback';

export interface Snapshot {
  number: number;
  step: number;
  by: SnapshotAuthor;
}

export interface FileChange {
  path: string;
  before?: FileEntry;
  after?: FileEntry;
  /**
   * Ignored files can be rolled back, but do not count as the run's work. Only `allChangesIn` and `take` return them.
   */
  isIgnored?: boolean;
}

export type ChangeKind = 'added' | 'modified' | 'deleted';

export function changeKindOf({ before, after }: FileChange): ChangeKind {
  if (!before) return 'added';
  return after ? 'modified' : 'deleted';
}

/** Whether a change involves a file or a link. Directories come and go with their files, and are not reported. */
export const isFileChange = ({ before, after }: FileChange): boolean =>
  [before, after].some((entry) => entry && !isFolder(entry));

export interface ScanOptions {
  /** Walk every directory, instead of only the paths that the file watcher has reported. */
  isThorough?: boolean;
}

export interface TakeSnapshotOptions extends ScanOptions {
  /** Record only the files that last changed at or before this time. The rest wait for a later snapshot. */
  upTo?: number;
  /** With `upTo`: also record every deletion, whenever it happened. */
  withDeletions?: boolean;
  /** Record only the files that changed after this time. */
  since?: number;
  /** Record only the changes that this accepts. */
  only?(change: FileChange): boolean;
}

/** A ref, a stash or a whole git directory that existed when the run began, and is now gone. */
export interface GitLoss {
  /** The repository's top directory, from the workspace's root. */
  folder: string;
  /** `repository` means the whole git directory. A `rewound` branch still exists, but no ref reaches its old commit. */
  kind: 'repository' | 'deleted' | 'rewound' | 'stash';
  /** The ref, or a stash's message. */
  name: string;
  commit: string;
}

export interface Snapshots {
  /** The files as they are now, without the ignored ones. */
  scan(options?: ScanOptions): Promise<FileTree>;
  /** Records a snapshot if anything has changed, and returns the changes. A run's first snapshot holds every file. */
  take(label: Omit<Snapshot, 'number'>, options?: TakeSnapshotOptions): Promise<FileChange[]>;
  /** The ignored paths at the first snapshot, leaving out those inside an ignored directory. */
  ignoredAtStart(): string[];
  /** The git directories of which no copy could be made, from the workspace's root. */
  uncoveredRepositories(): string[];
  gitLosses(): Promise<GitLoss[]>;
  list(): Snapshot[];
  /** The number of snapshots before the first damaged one. It reads them all. */
  countIntact(): number;
  /** Drops all but the first `count` snapshots. Call it only before the first scan. */
  keepFirst(count: number): void;
  treeAt(number: number): FileTree;
  changesIn(number: number): FileChange[];
  /** Like `changesIn`, but with ignored files. For the first snapshot, both leave out files whose content is in git. */
  allChangesIn(number: number): FileChange[];
  content(entry: FileEntry): Buffer;
  /** Announces which contents will be asked for, so that those in git are read by one process. */
  prefetch(entries: Iterable<FileEntry | undefined>): void;
  /** Writes each entry to its path, and deletes the paths that have none. Returns the paths that failed. */
  restore(entries: ReadonlyMap<string, FileEntry | undefined>): Promise<string[]>;
}

/**
 * The snapshot that the run's work is measured from. It follows the first check, whose output files are not the
 * model's, and comes before any work.
 */
export function findBaseline(snapshots: Snapshots): Snapshot | undefined {
  const all = snapshots.list();
  const firstWork = all.findIndex(({ step }) => step > 0);
  return all.slice(0, firstWork < 0 ? undefined : firstWork).findLast(({ by }) => by !== 'rollback');
}

export function diffTrees(before: FileTree, after: FileTree): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, entry] of after)
    if (before.get(path) !== entry) changes.push({ path, before: before.get(path), after: entry });
  for (const [path, entry] of before) if (!after.has(path)) changes.push({ path, before: entry });
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
