// Taking snapshots: the tracker says what has changed, and the store keeps it.
import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { FileChange, FileEntry, Snapshot, TakeSnapshotOptions } from '../../core/snapshots.ts';
import { statOf } from '../../util/paths.ts';
import { createPathClassifier, moveIgnoreRules, type PathClassifier } from './classify-paths.ts';
import { createEntryFactory, digestOfEntry, type EntryFactory } from './entries.ts';
import { createRepositoryFinder, type RepositoryRecord } from './git/repositories.ts';
import type { SnapshotHistory } from './history.ts';
import { createManifest, isInGit, MANIFEST_PATH, storeManifest } from './manifest.ts';
import type { SnapshotOptions } from './options.ts';
import { changeKey, type SnapshotStore } from './store.ts';
import { CLOCK_TICK_MS, createFileTracker } from './tracker.ts';
import type { KnownFiles } from './walk.ts';

/** The share of the quota that copying a git directory may take, where it cannot be hard-linked. */
const GIT_COPY_QUOTA_SHARE = 0.25;

export interface SnapshotRecorder extends KnownFiles {
  entries: EntryFactory;
  scan(options: { isThorough?: boolean; paths?: Iterable<string> }): Promise<void>;
  /** Stores what the scans have found as a snapshot, and returns the changes. */
  record(label: Omit<Snapshot, 'number'>, options: TakeSnapshotOptions): FileChange[];
  close(): void;
}

export function openRecorder(
  options: SnapshotOptions,
  store: SnapshotStore,
  history: SnapshotHistory,
): SnapshotRecorder {
  const { run, root, movedFrom, env, git, quota, globalIgnoreFile } = options;
  const { list } = history;
  const start = store.start();
  const beganAt = Date.now() - CLOCK_TICK_MS;
  const rootInode = statOf(root)?.ino;
  const known = history.filesAt(list.length);
  const stamps = loadStamps(known, store, history);
  const classifier = createPathClassifier(
    root,
    globalIgnoreFile,
    start && movedFrom ? moveIgnoreRules(start, movedFrom, root) : start,
  );
  const finder = createRepositoryFinder({
    root,
    env,
    copiesFolder: depthOf(run) ? undefined : git?.copiesFolder,
    maxCopiedBytes: quota * GIT_COPY_QUOTA_SHARE,
    follow: classifier.track,
    refersToGit: git !== undefined,
  });
  let repositories: RepositoryRecord[] | undefined;
  /**
   * The changes since the last snapshot, by `changeKey`. It stays empty until the first snapshot, which records every
   * file.
   */
  const unrecorded = new Map<string, FileChange>();

  let manifestEntries: Map<string, FileEntry> | undefined;
  function blobAt(path: string): string | undefined {
    const entry = known.files.get(path);
    if (entry && isInGit(entry)) return digestOfEntry(entry);
    if (!list.length) return undefined;
    if (!manifestEntries) {
      const { paths = [], entries = [] } = history.manifest() ?? {};
      manifestEntries = new Map(paths.map((each, index) => [each, entries[index] ?? '']));
    }
    return digestOfEntry(manifestEntries.get(path) ?? '') || undefined;
  }

  const entries = createEntryFactory({ ...options, store, indexed: (path) => finder.tracked.get(path), blobAt });
  const tracker = createFileTracker({
    ...options,
    ...known,
    stamps,
    entries,
    classifier: start && !start.repositories ? withoutIgnoredFiles(classifier) : classifier,
    tracked: () => finder.tracked,
    onChange(change) {
      if (!list.length) return;
      const earliest = unrecorded.get(changeKey(change)) ?? change;
      unrecorded.set(changeKey(change), { ...earliest, after: change.after });
    },
  });

  function firstChanges(): FileChange[] {
    const inodeAt = (path: string): number => statOf(join(root, path))?.ino ?? 0;
    const manifest = createManifest(known, stamps, inodeAt, beganAt);
    const changes: FileChange[] = [{ path: MANIFEST_PATH, after: storeManifest(manifest, store) }];
    for (const [path, after] of known.files) if (!isInGit(after)) changes.push({ path, after });
    for (const [path, after] of known.ignored) changes.push({ path, after, isIgnored: true });
    return changes;
  }

  function isDue(change: FileChange, { upTo, withDeletions, since, only }: TakeSnapshotOptions): boolean {
    const { path, after } = change;
    if (only) return only(change);
    if (since !== undefined) return changedAt(join(root, path)) > since;
    return upTo === undefined || (withDeletions && !after) || changedAt(join(root, path)) <= upTo;
  }

  return {
    ...known,
    entries,

    async scan({ isThorough, paths }) {
      const isFirst = !list.length && !repositories;
      await tracker.scan({ isThorough, paths, onRepository: isFirst ? finder.add : undefined });
      if (isFirst) repositories = await finder.finish();
    },

    record(label, when) {
      // A workspace that has moved during the scan looks as if everything had been deleted.
      if (statOf(root)?.ino !== rootInode) return [];
      const due = list.length ? [...unrecorded.values()].filter((change) => isDue(change, when)) : firstChanges();
      const changes = due.filter(({ before, after }) => before !== after).sort((a, b) => (a.path < b.path ? -1 : 1));
      if (changes.length) {
        const snapshot = { ...label, number: list.length };
        store.record(snapshot, changes, { ...classifier.freeze(), repositories }, stamps);
        list.push(snapshot);
      }
      for (const change of due) unrecorded.delete(changeKey(change));
      return changes.filter(({ path }) => path !== MANIFEST_PATH);
    },

    close: tracker.close,
  };
}

/**
 * For a run from 0.1.0, whose snapshots covered no ignored files. Picked up in the middle of the run, they would look
 * like its new files.
 */
const withoutIgnoredFiles = (classifier: PathClassifier): PathClassifier => ({
  ...classifier,
  classify: (path, place) => (classifier.classify(path, place) === 'work' ? 'work' : 'skipped'),
});

/**
 * The stamps that spare reading unchanged files again. A new run gets none: it reads every file that git does not have,
 * so it never relies on a stored content that has since been damaged.
 */
function loadStamps(
  { files, ignored }: KnownFiles,
  store: SnapshotStore,
  history: SnapshotHistory,
): Map<string, string> {
  const stamps = new Map<string, string>();
  if (!history.list.length) return stamps;
  const { paths = [], entries = [], stamps: atStart = [] } = history.manifest() ?? {};
  for (const [index, path] of paths.entries())
    if (atStart[index] && files.get(path) === entries[index]) stamps.set(path, atStart[index]);
  for (const { path, stamp, thing } of store.statCache())
    if ((files.get(path) ?? ignored.get(path)) === thing) stamps.set(path, stamp);
  return stamps;
}

/** For a deleted path, the last change to the directory above it, which is no earlier than the deletion. */
function changedAt(path: string): number {
  try {
    return Math.floor(lstatSync(path).ctimeMs);
  } catch {
    return changedAt(dirname(path));
  }
}
