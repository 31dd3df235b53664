// A run's snapshots, put together from their store, their history, their recorder and the copies of git's folders.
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
import { blobReader } from './git/blobs.ts';
import { type KeptRepository, lossesOf, restore } from './git/losses.ts';
import type { RepositoryRecord } from './git/repositories.ts';
import { openHistory, type SnapshotHistory, unlessDamaged } from './history.ts';
import { identityOf } from './ignored.ts';
import { inodesIn, isInGit } from './manifest.ts';
import type { SnapshotOptions } from './options.ts';
import { putEntries } from './put.ts';
import { openRecorder, type SnapshotRecorder } from './recorder.ts';
import { openStore, type Store } from './store.ts';
import { parentOf } from './walk.ts';

/** With what only a rollback and a fork need. */
export interface OpenSnapshots extends Snapshots {
  /** The ignored files and folders as the last scan found them. */
  ignoredNow(): FileTree;
  /** Keep a content that is to be put at `path`. */
  entryFor(path: string, content: Buffer, mode: number): FileEntry;
  /** Whether the file now at `path` is older than the run, and was nowhere that the snapshots covered. */
  isFromElsewhere(path: string): boolean;
  /** Like `put`, and record the result as a snapshot. `movedFrom` has, for a path, the file that is to be moved there. */
  putAndTake(
    entries: ReadonlyMap<string, FileEntry | undefined>,
    movedFrom: ReadonlyMap<string, string>,
    label: Omit<Snapshot, 'number'>,
  ): Promise<{ failed: string[]; changes: FileChange[] }>;
  /** Add a snapshot whose files are not on the disk. The next scan begins anew. */
  append(snapshot: Snapshot, changes: FileChange[]): void;
  /** Returns the losses that could not be made good. */
  restoreGit(losses: GitLoss[]): Promise<GitLoss[]>;
  close(): Promise<void>;
}

export function openSnapshots(options: SnapshotOptions): OpenSnapshots {
  const { run, root, env, database, git } = options;
  let opened: { store: Store; history: SnapshotHistory } | undefined;
  let recorder: SnapshotRecorder | undefined;
  let coveredInodes: Set<number> | undefined;
  let leftOut: [string, string][] | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  /** On first use, so that a damaged store is in the way of nobody who does not need it. */
  function open(): NonNullable<typeof opened> {
    if (opened) return opened;
    const store = openStore(database, run);
    opened = { store, history: openHistory(store, blobReader(objectFolders, env)) };
    return opened;
  }
  const history = (): SnapshotHistory => open().history;

  function recording(): SnapshotRecorder {
    recorder ??= openRecorder(options, open().store, history());
    return recorder;
  }

  function inTurn<T>(work: () => Promise<T>): Promise<T> {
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

  const repositories = (): RepositoryRecord[] =>
    open().store.start()?.repositories ?? [{ folder: '', gitFolder: '.git', copy: 'git' }];

  /** A linked worktree shares its refs with the repository, which answers for them if it is here too. */
  const keptRepositories = (): KeptRepository[] =>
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
    history().readAhead([...entries.keys()].sort().map((path) => entries.get(path)));
    return putEntries(root, entries, history().content, movedFrom);
  }

  /** What is about to be replaced must be whole in the store, and this is the last chance to make it so. */
  function storeAgain(path: string): void {
    const entry = recorder?.files.get(path) ?? recorder?.ignored.get(path);
    const stats = hasContent(entry) && !isInGit(entry) && statOf(join(root, path));
    if (!stats) return;
    const { size, mode, mtimeMs } = stats;
    recorder?.entries.byReading({ path, size, mode, mtimeMs, isTracked: false, isIgnored: false, isInIgnored: false });
  }

  function ignoredByOldRun(): [string, string][] {
    leftOut ??= open().store.start()?.leftOut ?? [];
    return leftOut;
  }

  function wasIgnoredByOldRun(path: string): boolean {
    const identity = path && ignoredByOldRun().length > 0 && identityOf(join(root, path));
    return (
      Boolean(identity) &&
      (ignoredByOldRun().some(([, each]) => each === identity) || wasIgnoredByOldRun(parentOf(path)))
    );
  }

  return {
    scan: (how = {}) =>
      inTurn(async () => {
        await recording().scan(how);
        return recording().files;
      }),

    take: (label, how = {}) =>
      inTurn(async () => {
        await recording().scan(how);
        return recording().record(label, how);
      }),

    put: (entries) => inTurn(async () => put(entries)),

    putAndTake: (entries, movedFrom, label) =>
      inTurn(async () => {
        const failed = put(entries, movedFrom);
        const paths = [...entries.keys(), ...movedFrom.keys(), ...movedFrom.values()];
        // The folders that were made on the way to a path are new too.
        const isKnown = (folder: string): boolean => recording().files.has(folder) || recording().ignored.has(folder);
        const topmostNew = (path: string): string =>
          !parentOf(path) || isKnown(parentOf(path)) ? path : topmostNew(parentOf(path));
        await recording().scan({ paths: paths.map(topmostNew) });
        return { failed, changes: recording().record(label, {}) };
      }),

    append(snapshot, changes) {
      recorder?.close();
      recorder = undefined;
      const { store } = open();
      store.record(snapshot, changes, store.start() ?? { rules: {}, tracked: [] }, new Map());
      history().list.push(snapshot);
    },

    ignored() {
      const paths = new Set(
        history()
          .changesIn(0)
          .flatMap(({ path, isIgnored }) => (isIgnored ? path : [])),
      );
      return [
        ...[...paths].filter((path) => !paths.has(parentOf(path)) && !/(?:^|\/)\.git$/.test(path)),
        ...ignoredByOldRun().map(([path]) => relative(root, path)),
      ];
    },
    ignoredNow: () => recording().ignored,
    entryFor: (path, content, mode) => recording().entries.ofContent(path, content, mode),

    isFromElsewhere(path) {
      const manifest = history().manifest();
      if (!manifest) return wasIgnoredByOldRun(path);
      const stats = statOf(join(root, path)) && lstatSync(join(root, path));
      if (!stats?.isFile() || !stats.birthtimeMs || stats.birthtimeMs >= manifest.takenAt) return false;
      coveredInodes ??= inodesIn(manifest);
      return !coveredInodes.has(stats.ino);
    },

    uncoveredRepositories: () =>
      git && !depthOf(run) ? repositories().flatMap(({ gitFolder, copy }) => (copy ? [] : gitFolder)) : [],

    async gitLosses() {
      const losses: GitLoss[] = [];
      for (const repository of unlessDamaged(keptRepositories, [])) losses.push(...(await lossesOf(repository)));
      return losses;
    },

    async restoreGit(losses) {
      const failed: GitLoss[] = [];
      for (const repository of keptRepositories()) {
        const own = losses.filter(({ folder }) => folder === repository.folder);
        if (own.length) failed.push(...(await restore(repository, own, run)));
      }
      return failed;
    },

    list: () => unlessDamaged(() => history().list, []),
    sound: () =>
      unlessDamaged(() => {
        history().manifest();
        return open().store.sound();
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
    readAhead: (entries) => history().readAhead(entries),
    close: () => inTurn(async () => recorder?.close()),
  };
}
