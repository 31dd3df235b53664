// A run's snapshots: the tracker says what has changed, and the store keeps it.
import { closeSync, constants, lstatSync, openSync, readFileSync, type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { depthOf } from '../../core/children.ts';
import { isDamage } from '../../core/damage.ts';
import { messageOf, StorageError, UsageError } from '../../core/errors.ts';
import type { Database } from '../../core/journal.ts';
import {
  differences,
  type FileChange,
  isTooLarge,
  type Snapshot,
  type Snapshots,
  type Thing,
  type Tree,
} from '../../core/snapshots.ts';
import { keepGit, restoreGit, trackedThoughIgnored } from './git.ts';
import { createIgnorer, type Ignorer, identityOf } from './ignored.ts';
import { putThings } from './put.ts';
import { openStore, type Store } from './store.ts';
import { createTracker, type Sighting, type Tracker } from './tracker.ts';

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
  let opened: { store: Store; list: Snapshot[]; ignorer: Ignorer } | undefined;
  /** On first use, so that a damaged store is in the way of nobody who does not need it. */
  function open(): NonNullable<typeof opened> {
    if (opened) return opened;
    const store = openStore(database, run, quota);
    opened = { store, list: store.list(), ignorer: createIgnorer(root, usersIgnoreFile, store.ignores()) };
    return opened;
  }
  const unrecorded = new Set<string>();
  let following: { tracker: Tracker; recorded: Map<string, Thing> } | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  function treeAt(number: number): Map<string, Thing> {
    const tree = new Map<string, Thing>();
    const { store, list } = open();
    for (const { path, thing } of store.changes(0, Math.min(number, list.length - 1))) setOrDelete(tree, path, thing);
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

  /** A new run reads every file, so that it rests on no content that has been damaged since. Its children need not. */
  function sightingsFor(recorded: Tree): Map<string, Sighting> {
    const { store, list } = open();
    if (!list.length) return depthOf(run) ? store.sightings() : new Map();
    return new Map([...store.sightings()].filter(([path, { thing }]) => recorded.get(path) === thing));
  }

  const keep = (path: string, stats: Stats): Thing => fileThing(path, stats, open().store, largestFile);

  async function look(isThorough: boolean): Promise<typeof following> {
    if (!following) {
      const { list, ignorer } = open();
      if (!list.length)
        await Promise.all([trackedThoughIgnored(root, env).then(ignorer.track), gitCopy && keepGit(root, gitCopy)]);
      const recorded = treeAt(list.length);
      following = {
        recorded,
        tracker: createTracker({
          root,
          ignorer,
          skips,
          keep,
          tree: new Map(recorded),
          sightings: sightingsFor(recorded),
        }),
      };
    }
    const changed = await following.tracker.look(isThorough);
    for (const path of changed ?? []) unrecorded.add(path);
    return changed && following;
  }

  const content = (thing: Thing): Buffer =>
    thing.startsWith('link ')
      ? Buffer.from(thing.slice('link '.length))
      : open().store.content(thing.split(' ')[2] ?? '');

  const snapshots: OpenSnapshots = {
    look: (options) => inTurn(async () => (await look(options?.isThorough ?? false))?.tracker.tree),

    take: (label, { isThorough = false, upTo = Infinity, withDeletions = false } = {}) =>
      inTurn(async () => {
        const { tracker, recorded } = (await look(isThorough)) ?? {};
        if (!tracker || !recorded) return undefined;
        const { store, list, ignorer } = open();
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
      const { leftOut } = open().ignorer.freeze();
      return leftOut.map(([path, identity]) => ({
        path: relative(root, path),
        isAt: (place) => identityOf(join(root, place)) === identity,
      }));
    },
    mendGit: async () => gitCopy !== undefined && restoreGit(root, gitCopy),
    list: () => unlessDamaged(() => open().list, []),
    sound: () => unlessDamaged(() => open().store.sound(), 0),
    keepFirst(count) {
      open().store.dropFrom(count);
      opened = undefined;
    },
    treeAt,
    changesIn: (number) =>
      open()
        .store.changes(number, number)
        .map(({ path, was, thing }) => ({ path, before: was ?? undefined, after: thing ?? undefined })),
    content,
    put: (things) =>
      inTurn(async () => {
        // What is about to be replaced must be whole in the store, and this is the last chance to make it so.
        for (const path of things.keys()) following?.tracker.readAgain(path);
        return putThings(root, things, content);
      }),
    close: () => inTurn(async () => following?.tracker.close()),

    async inherit(other, last) {
      const { store, list, ignorer } = open();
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

function unlessDamaged<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return otherwise;
    throw error;
  }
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
