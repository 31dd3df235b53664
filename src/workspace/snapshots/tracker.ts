// Keeps the known entries in step with the workspace's files. Walking a large tree takes longer than a model's reply,
// so where directories can be watched, a scan visits only the paths that the watcher has reported.
import type { Stats } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type FileChange, type FileEntry, isFolder } from '../../core/snapshots.ts';
import { byPriority, type EntryFactory, type UnreadFile } from './entries.ts';
import { createPacer } from './pacer.ts';
import { type KnownFiles, parentOf, type WalkOptions, walk } from './walk.ts';
import { createFolderWatcher } from './watcher.ts';

/** Below this many paths, walking everything is as quick, and needs no watches. */
const MIN_WATCHED_PATHS = 200;
/** A file can change twice within one tick of the file system's clock, so the times of a fresh one prove nothing. */
export const CLOCK_TICK_MS = 20;

export interface TrackerOptions extends KnownFiles, Pick<WalkOptions, 'root' | 'classifier' | 'skips' | 'tracked'> {
  /** By path: a file's size, ctime and inode when it was last read. While those are the same, it is not read again. */
  stamps: Map<string, string>;
  entries: EntryFactory;
  /** A process that scans once or twice gains nothing by watching. */
  mayWatch: boolean;
  /** Called before the change is made in `files` or `ignored`. */
  onChange(change: FileChange): void;
}

export interface FileTracker {
  /** Brings `files` and `ignored` up to date. With `paths`, only those and what is below them. */
  scan(options: { isThorough?: boolean; paths?: Iterable<string> } & Pick<WalkOptions, 'onRepository'>): Promise<void>;
  close(): void;
}

const stampOf = ({ size, ctimeMs, ino }: Stats): string => `${size} ${ctimeMs} ${ino}`;

export function createFileTracker(options: TrackerOptions): FileTracker {
  const { root, files, ignored, stamps, classifier, entries, mayWatch, onChange } = options;
  const watcher = createFolderWatcher(root);
  let isWatching = false;
  /** Set if a scan failed partway, as on a full disk. The next scan must then walk everything. */
  let needsFullScan = false;

  function set(path: string, after: FileEntry | undefined, isIgnored: boolean): void {
    const tree = isIgnored ? ignored : files;
    const before = tree.get(path);
    if (before === after) return;
    if (after && (isIgnored ? files : ignored).has(path)) set(path, undefined, !isIgnored);
    onChange({ path, before, after, isIgnored });
    if (after) tree.set(path, after);
    else tree.delete(path);
    if (before) stamps.delete(path);
    if (isFolder(before) && !isFolder(after)) watcher.unwatch(path);
  }

  function setFile(path: string, entry: FileEntry | undefined, isIgnored: boolean, stamp: string): void {
    set(path, entry, isIgnored);
    if (entry && stamp) stamps.set(path, stamp);
    else stamps.delete(path);
  }

  const isKnownFolder = (path: string): boolean => !path || isFolder(files.get(path) ?? ignored.get(path));

  /** Where a partial walk starts: the topmost of the reported paths, within the directories that snapshots cover. */
  const topmostOf = (reported: Set<string>): string[] =>
    [...reported].filter((path) => isKnownFolder(parentOf(path)) && !hasAncestorIn(path, reported));

  async function scanFrom(starts: string[], renewsWatches: boolean, onRepository: WalkOptions['onRepository']) {
    const hasFolders = starts.some(isKnownFolder);
    // Where nothing is known yet, nothing can have gone.
    const seen = files.size + ignored.size > 0 ? new Set<string>() : undefined;
    const unread: (UnreadFile & { stamp: string })[] = [];
    const settledBefore = Date.now() - CLOCK_TICK_MS;
    await walk(starts, {
      ...options,
      onRepository,
      beforeListing(folder) {
        if (isWatching && (renewsWatches || !watcher.watches(folder))) watcher.watch(folder);
      },
      onEntry(path, entry, isIgnored) {
        seen?.add(path);
        set(path, entry, isIgnored);
      },
      onFile(path, stats, isIgnored) {
        seen?.add(path);
        const stamp = stats.ctimeMs < settledBefore ? stampOf(stats) : '';
        const before = (isIgnored ? ignored : files).get(path);
        if (before && stamps.get(path) === stamp) return;
        const entry = entries.withoutReading(path, stats, before);
        if (entry) {
          setFile(path, entry, isIgnored, stamp);
          return;
        }
        const { size, mode, mtimeMs } = stats;
        const isInIgnored = isIgnored && ignored.has(parentOf(path));
        unread.push({ path, size, mode, mtimeMs, isIgnored, isInIgnored, isTracked: entries.isTracked(path), stamp });
      },
    });

    const pacer = createPacer();
    for (const file of unread.sort(byPriority)) {
      if (pacer.isDue()) await pacer.pause();
      setFile(file.path, entries.byReading(file), file.isIgnored, file.stamp);
    }
    if (seen) forgetUnseen(starts, seen, hasFolders);
  }

  function forgetUnseen(starts: string[], seen: Set<string>, hasFolders: boolean): void {
    const tops = new Set(starts);
    const isFullScan = tops.has('');
    const isBelowStarts = (path: string): boolean => isFullScan || tops.has(path) || hasAncestorIn(path, tops);
    for (const tree of [files, ignored])
      for (const path of hasFolders ? tree.keys() : starts)
        if (!seen.has(path) && isBelowStarts(path)) set(path, undefined, tree === ignored);
  }

  function startWatching(): void {
    isWatching = true;
    // What a background job changes between the walk and the watch is missed until the next thorough scan.
    watcher.watch('');
    for (const tree of [files, ignored]) for (const [path, entry] of tree) if (isFolder(entry)) watcher.watch(path);
  }

  return {
    async scan({ isThorough, paths, onRepository }) {
      // The events of a command that has just ended are in the kernel's queue, and arrive with the next turn of the loop.
      await nextTurn();
      await nextTurn();
      let reported: Set<string> | undefined;
      if (paths) reported = new Set(paths);
      else if (isWatching) reported = watcher.takeReported();
      const isFullScan = isThorough || needsFullScan || !reported;
      const starts = reported && !isFullScan ? topmostOf(reported) : [''];
      if (isFullScan || starts.some((path) => path.endsWith('.gitignore'))) classifier.clearCache();
      // A directory that has been replaced needs a new watch.
      const renewsWatches = !isThorough || !reported || [...reported].some(watcher.watches);

      needsFullScan = true;
      await scanFrom(starts, renewsWatches, onRepository);
      needsFullScan = false;
      if (mayWatch && !isWatching && watcher.isAvailable() && files.size + ignored.size >= MIN_WATCHED_PATHS)
        startWatching();
    },
    close: watcher.close,
  };
}

function hasAncestorIn(path: string, paths: Set<string>): boolean {
  for (let above = parentOf(path); above; above = parentOf(above)) if (paths.has(above)) return true;
  return false;
}
