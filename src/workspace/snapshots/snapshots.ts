// A run's snapshots: the tracker says what has changed, and the store keeps it.
import { closeSync, constants, lstatSync, openSync, readFileSync, type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf, StorageError, UsageError } from '../../core/errors.ts';
import type { Database } from '../../core/journal.ts';
import {
  differences,
  type FileChange,
  isTooLarge,
  type Snapshots,
  type Thing,
  type Tree,
} from '../../core/snapshots.ts';
import { keepGit, restoreGit, trackedThoughIgnored } from './git.ts';
import { createIgnorer, identityOf } from './ignored.ts';
import { putThings } from './put.ts';
import { openStore, type Store } from './store.ts';
import { createTracker, type Tracker } from './tracker.ts';

export interface SnapshotOptions {
  run: string;
  root: string;
  env: NodeJS.ProcessEnv;
  /** Where git's folder is kept, unless another run sees to that. */
  gitCopy?: string;
  database: Database;
  /** In bytes: for one file, and for all that the run adds to the store. */
  largestFile: number;
  quota: number;
  usersIgnoreFile: string;
  skips(path: string): boolean;
}

export interface OpenSnapshots extends Snapshots {
  /** Take on another run's snapshots up to `last`, and make the files those of that one. Returns what could not be made. */
  inherit(other: Snapshots, last: number): Promise<string[]>;
  close(): Promise<void>;
}

export function openSnapshots({
  run,
  root,
  env,
  gitCopy,
  database,
  largestFile,
  quota,
  usersIgnoreFile,
  skips,
}: SnapshotOptions): OpenSnapshots {
  const store = openStore(database, run, quota);
  const list = store.list();
  const ignorer = createIgnorer(root, usersIgnoreFile, store.ignores);
  const unrecorded = new Set<string>();
  let following: { tracker: Tracker; recorded: Map<string, Thing> } | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  function treeAt(number: number): Map<string, Thing> {
    const tree = new Map<string, Thing>();
    for (const { path, thing } of store.changes(0, number)) setOrDelete(tree, path, thing);
    return tree;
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

  async function look(isThorough: boolean): Promise<typeof following> {
    if (!following) {
      if (!list.length)
        await Promise.all([trackedThoughIgnored(root, env).then(ignorer.track), gitCopy && keepGit(root, gitCopy)]);
      const recorded = treeAt(list.length);
      const keep = (path: string, stats: Stats): Thing => fileThing(path, stats, store, largestFile);
      following = {
        recorded,
        tracker: createTracker({ root, ignorer, skips, keep, tree: new Map(recorded), sightings: store.sightings() }),
      };
    }
    const changed = await following.tracker.look(isThorough);
    for (const path of changed ?? []) unrecorded.add(path);
    return changed && following;
  }

  const content = (thing: Thing): Buffer =>
    thing.startsWith('link ') ? Buffer.from(thing.slice('link '.length)) : store.content(thing.split(' ')[2] ?? '');

  const snapshots: OpenSnapshots = {
    look: (options) => inTurn(async () => (await look(options?.isThorough ?? false))?.tracker.tree),

    take: (label, { isThorough = false, upTo = Infinity, withDeletions = false } = {}) =>
      inTurn(async () => {
        const { tracker, recorded } = (await look(isThorough)) ?? {};
        if (!tracker || !recorded) return undefined;
        const paths = [...unrecorded]
          .filter(
            (path) =>
              upTo === Infinity || (withDeletions && !tracker.tree.has(path)) || changedAt(join(root, path)) <= upTo,
          )
          .sort();
        const changes = paths
          .map((path): FileChange => ({ path, before: recorded.get(path), after: tracker.tree.get(path) }))
          .filter(({ before, after }) => before !== after);
        if (changes.length || !list.length) {
          const snapshot = { ...label, number: list.length };
          store.record(snapshot, changes, ignorer.freeze(), tracker.sightings);
          list.push(snapshot);
        }
        for (const { path, after } of changes) setOrDelete(recorded, path, after);
        for (const path of paths) unrecorded.delete(path);
        return changes;
      }),

    ignored() {
      const { leftOut } = ignorer.freeze();
      return leftOut.map(([path, identity]) => ({
        path: relative(root, path),
        isAt: (place) => identityOf(join(root, place)) === identity,
      }));
    },
    mendGit: async () => gitCopy !== undefined && restoreGit(root, gitCopy),
    list: () => list,
    treeAt,
    changesIn: (number) =>
      store
        .changes(number, number)
        .map(({ path, was, thing }) => ({ path, before: was ?? undefined, after: thing ?? undefined })),
    content,
    put: (things) => inTurn(async () => putThings(root, things, content)),
    close: () => inTurn(async () => following?.tracker.close()),

    async inherit(other, last) {
      const putAll = async (wanted: Tree): Promise<string[]> => {
        const changes = differences((await snapshots.look({ isThorough: true })) ?? new Map(), wanted);
        const possible = changes.filter(({ after }) => !isTooLarge(after));
        return putThings(root, new Map(possible.map(({ path, after }) => [path, after])), other.content);
      };
      await putAll(other.treeAt(0));
      await snapshots.take({ step: 0, by: 'run' }, { isThorough: true });
      for (const snapshot of other.list().slice(1, last + 1)) {
        const changes = other.changesIn(snapshot.number);
        for (const { after } of changes) if (after?.startsWith('file ')) store.keep(other.content(after));
        store.record(snapshot, changes, ignorer.freeze(), new Map());
        list.push(snapshot);
      }
      return putAll(other.treeAt(last));
    },
  };
  return snapshots;
}

function setOrDelete(tree: Map<string, Thing>, path: string, thing: Thing | null | undefined): void {
  if (thing) tree.set(path, thing);
  else tree.delete(path);
}

/** A path that has gone went no later than the last change to the folder above it. */
function changedAt(path: string): number {
  try {
    return Math.floor(lstatSync(path).ctimeMs);
  } catch {
    return changedAt(dirname(path));
  }
}

function fileThing(path: string, { size, mode, mtimeMs }: Stats, store: Store, largestFile: number): Thing {
  const large = `large ${size} ${mtimeMs}`;
  if (size > largestFile) return large;
  // A command may have put a link or a pipe in its place by now.
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const digest = store.keep(readFileSync(file));
    return digest ? `file ${(mode & 0o777).toString(8)} ${digest}` : large;
  } finally {
    closeSync(file);
  }
}
