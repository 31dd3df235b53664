// A run's snapshots, put together from their store, their history, their recorder and the copies of git's directories.
import { lstatSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { depthOf } from '../../core/children.ts';
import {
  type FileChange,
  type FileEntry,
  type FileTree,
  type GitLoss,
  hasContent,
  type Snapshot,
  type Snapshots,
} from '../../core/snapshots.ts';
import { messageOf, StorageError, UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { fileIdentity } from './classify-paths.ts';
import { createBlobReader } from './git/blobs.ts';
import { type CopiedRepository, findLosses, restoreLosses } from './git/losses.ts';
import type { RepositoryRecord } from './git/repositories.ts';
import { openHistory, type SnapshotHistory, unlessDamaged } from './history.ts';
import { isInGit, manifestInodes } from './manifest.ts';
import type { SnapshotOptions } from './options.ts';
import { openRecorder, type SnapshotRecorder } from './recorder.ts';
import { restoreEntries } from './restore.ts';
import { openSnapshotStore, type SnapshotStore } from './store.ts';
import { parentOf } from './walk.ts';

/** `Snapshots`, with the operations that only a rollback and a fork need. */
export interface OpenSnapshots extends Snapshots {
  /** The ignored files and directories as the last scan found them. */
  ignoredNow(): FileTree;
  /** Stores a content that is about to be written to `path`, and returns its entry. */
  entryFor(path: string, content: Buffer, mode: number): FileEntry;
  /** Whether the file now at `path` is older than the run but in no snapshot, so that it must have been moved there. */
  isFromElsewhere(path: string): boolean;
  /**
   * Like `restore`, and records the result as a snapshot. `movedFrom` maps a path to the file that is to be moved
   * there.
   */
  restoreAndTake(
    entries: ReadonlyMap<string, FileEntry | undefined>,
    movedFrom: ReadonlyMap<string, string>,
    label: Omit<Snapshot, 'number'>,
  ): Promise<{ failed: string[]; changes: FileChange[] }>;
  /** Adds a snapshot from given changes, without looking at the disk. The next scan starts from scratch. */
  append(snapshot: Snapshot, changes: FileChange[]): void;
  /** Returns the losses that could not be restored. */
  restoreGit(losses: GitLoss[]): Promise<GitLoss[]>;
  close(): Promise<void>;
}

export function openSnapshots(options: SnapshotOptions): OpenSnapshots {
  const { run, root, env, database, git } = options;
  let opened: { store: SnapshotStore; history: SnapshotHistory } | undefined;
  let recorder: SnapshotRecorder | undefined;
  let coveredInodes: Set<number> | undefined;
  let oldIgnored: [string, string][] | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  /** The store is opened on first use, so that damage to it does not stop a command that needs no snapshots. */
  function open(): NonNullable<typeof opened> {
    if (opened) return opened;
    const store = openSnapshotStore(database, run);
    opened = { store, history: openHistory(store, createBlobReader(objectFolders, env)) };
    return opened;
  }
  const history = (): SnapshotHistory => open().history;

  function getRecorder(): SnapshotRecorder {
    recorder ??= openRecorder(options, open().store, history());
    return recorder;
  }

  /** Runs `work` after all work queued before it, and turns an unexpected error into a `StorageError`. */
  function enqueue<T>(work: () => Promise<T>): Promise<T> {
    const result = queue.then(work).catch((error) => {
      if (error instanceof StorageError || error instanceof UsageError) throw error;
      throw new StorageError(
        `A snapshot could not be stored: ${messageOf(error)}. Free some space, as with "longrein gc".`,
        { cause: error },
      );
    });
    queue = result.catch(() => {});
    return result;
  }

  /** A run from 0.1.0 recorded no list: it kept only the root's own git directory. */
  const repositories = (): RepositoryRecord[] =>
    open().store.start()?.repositories ?? [{ folder: '', gitFolder: '.git', copy: 'git' }];

  /**
   * A linked worktree shares its refs with its repository, so only the first record of a git directory has `hasRefs`.
   */
  const keptRepositories = (): CopiedRepository[] =>
    repositories().flatMap(({ folder, gitFolder, worktreePart, copy }, index, all) => {
      const hasRefs = all.findIndex((other) => other.gitFolder === gitFolder) === index;
      if (!git || !copy) return [];
      return {
        folder,
        gitFolder: resolve(root, gitFolder),
        copy: join(git.copiesFolder, copy),
        worktreePart,
        hasRefs,
        env,
      };
    });

  function objectFolders(): string[] {
    const copies = depthOf(run) && git ? [join(git.copiesFolder, 'git')] : keptRepositories().map(({ copy }) => copy);
    const inWorkspace = repositories().map(({ gitFolder }) => resolve(root, gitFolder));
    return [...new Set([...copies, ...inWorkspace])].map((folder) => join(folder, 'objects'));
  }

  function put(entries: ReadonlyMap<string, FileEntry | undefined>, movedFrom?: ReadonlyMap<string, string>): string[] {
    for (const path of entries.keys()) storeAgain(path);
    history().prefetch([...entries.keys()].sort().map((path) => entries.get(path)));
    return restoreEntries(root, entries, history().content, movedFrom);
  }

  /** Stores a file again just before it is overwritten. That is the last chance to fix a damaged copy in the store. */
  function storeAgain(path: string): void {
    const entry = recorder?.files.get(path) ?? recorder?.ignored.get(path);
    if (!hasContent(entry) || isInGit(entry)) return;
    const stats = statOf(join(root, path));
    if (!stats) return;
    const { size, mode, mtimeMs } = stats;
    recorder?.entries.byReading({ path, size, mode, mtimeMs, isTracked: false, isIgnored: false, isInIgnored: false });
  }

  /** Each path that a run from 0.1.0 ignored, with its `fileIdentity`. It is empty for later runs. */
  function ignoredByOldRun(): [string, string][] {
    oldIgnored ??= open().store.start()?.leftOut ?? [];
    return oldIgnored;
  }

  function wasIgnoredByOldRun(path: string): boolean {
    if (!path || !ignoredByOldRun().length) return false;
    const identity = fileIdentity(join(root, path));
    if (!identity) return false;
    return ignoredByOldRun().some(([, each]) => each === identity) || wasIgnoredByOldRun(parentOf(path));
  }

  return {
    scan: (how = {}) =>
      enqueue(async () => {
        await getRecorder().scan(how);
        return getRecorder().files;
      }),

    take: (label, how = {}) =>
      enqueue(async () => {
        await getRecorder().scan(how);
        return getRecorder().record(label, how);
      }),

    restore: (entries) => enqueue(async () => put(entries)),

    restoreAndTake: (entries, movedFrom, label) =>
      enqueue(async () => {
        const failed = put(entries, movedFrom);
        const paths = [...entries.keys(), ...movedFrom.keys(), ...movedFrom.values()];
        // The directories that were made on the way to a path are new too.
        const isKnown = (folder: string): boolean =>
          getRecorder().files.has(folder) || getRecorder().ignored.has(folder);
        const topmostNew = (path: string): string =>
          !parentOf(path) || isKnown(parentOf(path)) ? path : topmostNew(parentOf(path));
        await getRecorder().scan({ paths: paths.map(topmostNew) });
        return { failed, changes: getRecorder().record(label, {}) };
      }),

    append(snapshot, changes) {
      recorder?.close();
      recorder = undefined;
      const { store } = open();
      store.record(snapshot, changes, store.start() ?? { rules: {}, tracked: [] }, new Map());
      history().list.push(snapshot);
    },

    ignoredAtStart() {
      const changes = history().changesIn(0);
      const paths = new Set(changes.filter(({ isIgnored }) => isIgnored).map(({ path }) => path));
      return [
        ...[...paths].filter((path) => !paths.has(parentOf(path)) && !/(?:^|\/)\.git$/.test(path)),
        ...ignoredByOldRun().map(([path]) => relative(root, path)),
      ];
    },
    ignoredNow: () => getRecorder().ignored,
    entryFor: (path, content, mode) => getRecorder().entries.ofContent(path, content, mode),

    isFromElsewhere(path) {
      const manifest = history().manifest();
      if (!manifest) return wasIgnoredByOldRun(path);
      if (!statOf(join(root, path))) return false;
      const stats = lstatSync(join(root, path));
      if (!stats.isFile() || !stats.birthtimeMs || stats.birthtimeMs >= manifest.takenAt) return false;
      coveredInodes ??= manifestInodes(manifest);
      return !coveredInodes.has(stats.ino);
    },

    uncoveredRepositories: () =>
      git && !depthOf(run) ? repositories().flatMap(({ gitFolder, copy }) => (copy ? [] : gitFolder)) : [],

    async gitLosses() {
      const losses: GitLoss[] = [];
      for (const repository of unlessDamaged(keptRepositories, [])) losses.push(...(await findLosses(repository)));
      return losses;
    },

    async restoreGit(losses) {
      const failed: GitLoss[] = [];
      for (const repository of keptRepositories()) {
        const own = losses.filter(({ folder }) => folder === repository.folder);
        if (own.length) failed.push(...(await restoreLosses(repository, own, run)));
      }
      return failed;
    },

    list: () => unlessDamaged(() => history().list, []),
    countIntact: () =>
      unlessDamaged(() => {
        history().manifest();
        return open().store.countIntact();
      }, 0),
    keepFirst(count) {
      open().store.dropFrom(count);
      opened = undefined;
    },
    treeAt: (number) => history().filesAt(number).files,
    changesIn: (number) =>
      history()
        .changesIn(number)
        .filter(({ isIgnored }) => !isIgnored),
    allChangesIn: (number) => history().changesIn(number),
    content: (entry) => history().content(entry),
    prefetch: (entries) => history().prefetch(entries),
    close: () => enqueue(async () => recorder?.close()),
  };
}
