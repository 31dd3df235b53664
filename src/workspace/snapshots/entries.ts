// Deciding where a file's content is kept: in git, which has it already; in the store; or nowhere, once a budget is spent.
import { closeSync, constants, openSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { type FileEntry, uncoveredEntry } from '../../core/snapshots.ts';
import { codeOf } from '../../util/errors.ts';
import { matchesBlobId } from './git/blobs.ts';
import { matchesIndex, type TrackedFile } from './git/index-file.ts';
import type { SnapshotStore } from './store.ts';

/**
 * Source files and ignored files may use the whole quota. Large and binary work files stop at this share of it, so that
 * a directory of photos cannot crowd out the source.
 */
const NON_SOURCE_QUOTA_SHARE = 0.75;
const MAX_SOURCE_BYTES = 256_000;
/**
 * The most that one process of a run stores of ignored files. Small files outside ignored directories, like `.env`, are
 * extra.
 */
const IGNORED_BUDGET = { files: 3000, bytes: 64e6 };
/** A tracked file of up to this size is read to see whether it still equals git's. */
const MAX_COMPARED_BYTES = 250e6;
const BUILD_OUTPUT = /(?:^|\/)(?:dist|build|out|target|coverage|htmlcov|obj|logs?)\//;

export interface UnreadFile extends Pick<Stats, 'size' | 'mode' | 'mtimeMs'> {
  /** From the workspace's root. */
  path: string;
  isTracked: boolean;
  isIgnored: boolean;
  /** Its directory is ignored too. */
  isInIgnored: boolean;
}

function priorityOf({ path, isTracked, isIgnored, isInIgnored }: UnreadFile): number {
  if (!isIgnored) return isTracked ? 0 : 1;
  if (!isInIgnored) return 2;
  return BUILD_OUTPUT.test(path) ? 4 : 3;
}

/** Uncommitted changes first, then untracked files, then ignored ones; and of each kind the small ones first. */
export const byPriority = (a: UnreadFile, b: UnreadFile): number => priorityOf(a) - priorityOf(b) || a.size - b.size;

export const fileEntry = (mode: number, digest: string): FileEntry => `file ${(mode & 0o777).toString(8)} ${digest}`;
export const digestOfEntry = (entry: FileEntry): string => entry.slice(entry.lastIndexOf(' ') + 1);

export interface EntryFactoryOptions {
  root: string;
  store: SnapshotStore;
  /** The size limit for one file's content, in bytes. */
  maxFileBytes: number;
  /** The limit on all that the run adds to the store, in bytes. */
  quota: number;
  /** What git's index says of a file. It is only available during a run's first scan. */
  indexed(path: string): TrackedFile | undefined;
  /** The id of the blob that git had for this path at the start of the run. */
  blobAt(path: string): string | undefined;
}

export interface EntryFactory {
  isTracked(path: string): boolean;
  /** The file's entry, or undefined if the file has to be read. */
  withoutReading(path: string, stats: Stats, before: FileEntry | undefined): FileEntry | undefined;
  /** Reads the file, stores its content if the budgets allow, and returns its entry; or undefined, if it is gone. */
  byReading(file: UnreadFile): FileEntry | undefined;
  /** The entry of a content that is about to be written to `path`. No budget applies. */
  ofContent(path: string, content: Buffer, mode: number): FileEntry;
}

export function createEntryFactory({
  root,
  store,
  maxFileBytes,
  quota,
  indexed,
  blobAt,
}: EntryFactoryOptions): EntryFactory {
  const ignoredLeft = { ...IGNORED_BUDGET };
  const blobOf = (path: string): string | undefined => indexed(path)?.id ?? blobAt(path);

  function matchingBlob(path: string, content: Buffer): string | undefined {
    const id = blobOf(path);
    return id && matchesBlobId(id, content) ? id : undefined;
  }

  /** Whether the budget for ignored files allows storing this file. If the file counts against it, it is charged. */
  function chargeIgnoredBudget({ size, isIgnored, isInIgnored }: UnreadFile): boolean {
    if (!isIgnored || (!isInIgnored && size <= MAX_SOURCE_BYTES)) return true;
    if (!ignoredLeft.files || size > ignoredLeft.bytes) return false;
    ignoredLeft.files--;
    ignoredLeft.bytes -= size;
    return true;
  }

  function storeContent(file: UnreadFile): string | undefined {
    const { path, size, isIgnored } = file;
    const mayStore = size <= maxFileBytes && chargeIgnoredBudget(file);
    if (!mayStore && !(blobOf(path) && size <= MAX_COMPARED_BYTES)) return undefined;
    const content = readRegularFile(join(root, path));
    const isSource = content.length <= MAX_SOURCE_BYTES && !content.includes(0);
    const limit = isSource || isIgnored ? quota : quota * NON_SOURCE_QUOTA_SHARE;
    return matchingBlob(path, content) ?? (mayStore ? store.addContent(content, limit) : undefined);
  }

  return {
    isTracked: (path) => blobOf(path) !== undefined,

    withoutReading(path, stats, before) {
      if (!stats.isFile()) return undefined;
      const tracked = indexed(path);
      if (tracked && matchesIndex(tracked, stats)) return fileEntry(stats.mode, tracked.id);
      return before !== undefined && before === uncoveredEntry(stats) ? before : undefined;
    },

    byReading(file) {
      try {
        if ((file.mode & constants.S_IFMT) === constants.S_IFLNK) return `link ${readlinkSync(join(root, file.path))}`;
        const digest = storeContent(file);
        return digest ? fileEntry(file.mode, digest) : uncoveredEntry(file);
      } catch (error) {
        if (!(error instanceof Error && 'syscall' in error)) throw error;
        return codeOf(error) === 'ENOENT' ? undefined : uncoveredEntry(file);
      }
    },

    ofContent: (path, content, mode) =>
      fileEntry(mode, matchingBlob(path, content) ?? store.addContent(content, Infinity) ?? ''),
  };
}

/**
 * A command may have replaced the file by a link or a pipe since the walk, so this neither follows links nor blocks.
 */
function readRegularFile(path: string): Buffer {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}
