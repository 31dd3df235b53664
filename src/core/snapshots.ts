// The contract of a run's snapshots: numbered states of the workspace's files, from which any of them can be put back.

/**
 * What is at a path, as a string, so that equal strings mean equal content: `file MODE DIGEST`, `link TARGET` or `folder MODE`.
 * `large SIZE TIME` is a file whose content is not kept, and `large folder …` a folder whose files are not followed.
 */
export type FileEntry = string;

/** By the path from the root. */
export type FileTree = ReadonlyMap<string, FileEntry>;

export const isFolder = (entry: FileEntry | undefined): boolean => entry?.startsWith('folder ') === true;
export const isTooLarge = (entry: FileEntry | undefined): boolean => entry?.startsWith('large ') === true;
export const hasContent = (entry: FileEntry | undefined): entry is FileEntry => entry?.startsWith('file ') === true;
export const modeOf = (entry: FileEntry): number => Number.parseInt(entry.split(' ')[1] ?? '', 8);
export const uncoveredEntry = ({ size, mtimeMs }: { size: number; mtimeMs: number }): FileEntry =>
  `large ${size} ${mtimeMs}`;

/** Who changed the files since the snapshot before: the run, someone else while none of its commands ran, or a rollback. */
export type Author = 'run' | 'outside' | 'rollback';

export interface Snapshot {
  number: number;
  step: number;
  by: Author;
}

export interface FileChange {
  path: string;
  before?: FileEntry;
  after?: FileEntry;
  /** Ignored files can be rolled back, but are no part of the work: only `allChangesIn` and `take` give their changes. */
  isIgnored?: boolean;
}

export type ChangeKind = 'added' | 'modified' | 'deleted';
export const kindOf = ({ before, after }: FileChange): ChangeKind =>
  !before ? 'added' : after ? 'modified' : 'deleted';
/** Folders come and go with their files, and are not worth a mention. */
export const isOfFile = ({ before, after }: FileChange): boolean =>
  [before, after].some((entry) => entry && !isFolder(entry));

export interface ScanOptions {
  /** Walk every folder, rather than trusting the kernel to have named each change. */
  isThorough?: boolean;
}

export interface TakeOptions extends ScanOptions {
  /** Only files last changed by that time count, and `withDeletions` all that have gone. The rest wait for a later snapshot. */
  upTo?: number;
  withDeletions?: boolean;
  /** Only files changed after that time count. */
  since?: number;
}

/** Something of a repository's that was there when the run began, and is not now. */
export interface GitLoss {
  /** The repository's folder, from the workspace's root. */
  folder: string;
  /** `repository` is all of git's folder. A `rewound` branch is there, but no ref leads to its old commit any more. */
  kind: 'repository' | 'deleted' | 'rewound' | 'stash';
  /** The ref, or a stash's message. */
  name: string;
  commit: string;
}

export interface Snapshots {
  /** The files as they are now, without the ignored ones. */
  scan(options?: ScanOptions): Promise<FileTree>;
  /** Record what has changed, if anything has, and return that. The first snapshot of a run holds everything. */
  take(label: Omit<Snapshot, 'number'>, options?: TakeOptions): Promise<FileChange[]>;
  /** The ignored files and folders at the first snapshot, without those inside ignored folders. */
  ignored(): string[];
  /** The git folders that could not be kept, from the root. */
  uncoveredRepositories(): string[];
  gitLosses(): Promise<GitLoss[]>;
  list(): Snapshot[];
  /** How many are whole, up to the first that is damaged. It reads them all. */
  sound(): number;
  /** Go on as if the run had only made that many. Only before the first scan. */
  keepFirst(count: number): void;
  treeAt(number: number): FileTree;
  changesIn(number: number): FileChange[];
  /** With ignored files. Those of the first snapshot leave out the files whose content git has. */
  allChangesIn(number: number): FileChange[];
  content(entry: FileEntry): Buffer;
  /** Say which contents will be asked for, so that those which git has are read together. */
  readAhead(entries: Iterable<FileEntry | undefined>): void;
  /** Make each path hold that entry, or nothing. Returns the paths for which that could not be done. */
  put(entries: ReadonlyMap<string, FileEntry | undefined>): Promise<string[]>;
}

/** The snapshot that the work is measured from: after the first check, whose leavings are not the model's. */
export const baselineOf = (snapshots: Snapshots): Snapshot | undefined =>
  snapshots.list().findLast(({ step, by }) => step === 0 && by !== 'rollback');

export function differences(before: FileTree, after: FileTree): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, entry] of after)
    if (before.get(path) !== entry) changes.push({ path, before: before.get(path), after: entry });
  for (const [path, entry] of before) if (!after.has(path)) changes.push({ path, before: entry });
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
