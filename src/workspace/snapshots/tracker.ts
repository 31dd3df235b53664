// Follows the workspace's files. Walking a large tree takes longer than a model's reply, so on Linux each folder is
// watched, and a look goes only to the paths that the kernel has named.
import { type FSWatcher, lstatSync, readdirSync, readlinkSync, type Stats, watch } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import { isFolder, type Thing } from '../../core/snapshots.ts';
import type { Ignorer } from './ignored.ts';

export const MOST_PATHS = 100_000;
/** The kernel's queue may have overflowed at more than this, which nobody would be told. */
const MOST_EVENTS = 4000;
/** Below this, walking everything is as quick, and needs no watches. */
const FEWEST_WATCHED = 200;
/** A file can change twice within one tick of the file system's clock, so the times of a fresh one prove nothing. */
const CLOCK_TICK_MS = 20;
const SLICE_MS = 4;

export interface Sighting {
  thing: Thing;
  /** Empty if the file is to be read again next time. */
  stamp: string;
}

export interface Tracker {
  tree: Map<string, Thing>;
  sightings: Map<string, Sighting>;
  /** Brings `tree` up to date, and returns the paths that changed in it. Nothing, if there are too many to follow. */
  look(isThorough: boolean): Promise<string[] | undefined>;
  /** Have a file kept again, although it has not changed. */
  readAgain(path: string): void;
  close(): void;
}

export interface TrackerOptions {
  root: string;
  ignorer: Ignorer;
  /** Paths that are no part of the work, by their absolute path. */
  skips(path: string): boolean;
  /** Store a file's content, and say what it is. */
  keep(path: string, stats: Stats): Thing;
  tree: Map<string, Thing>;
  sightings: Map<string, Sighting>;
}

export function createTracker({ root, ignorer, skips, keep, tree, sightings }: TrackerOptions): Tracker {
  const watchers = new Map<string, FSWatcher>();
  let named = new Set<string>();
  let events = 0;
  let canWatch = process.platform === 'linux';
  let isWatching = false;
  let isTooLarge = false;
  let isUnfinished = false;
  let sliceEnds = 0;
  const changed: string[] = [];
  const absolute = (path: string): string => (path ? `${root === '/' ? '' : root}/${path}` : root);
  const within = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

  function watchFolder(folder: string): void {
    try {
      const watcher = watch(absolute(folder), { persistent: false }, (_, name) => {
        if (++events <= MOST_EVENTS) named.add(within(folder, name ?? ''));
      });
      watchers.get(folder)?.close();
      watchers.set(
        folder,
        watcher.on('error', () => close()),
      );
    } catch {
      close(); // The system's limit on watches is reached.
    }
  }

  function close(): void {
    for (const watcher of watchers.values()) watcher.close();
    watchers.clear();
    canWatch = isWatching = false;
  }

  async function pace(): Promise<void> {
    await breathe();
    sliceEnds = performance.now() + SLICE_MS;
  }

  /** What is at `starts` and below. Nothing is read yet, so that a tree that is too large costs no storage. */
  async function walk(starts: string[], rewatches: boolean): Promise<Map<string, Stats> | undefined> {
    const found = new Map<string, Stats>();
    for (const open = [...starts]; open.length; ) {
      if (performance.now() > sliceEnds) await pace();
      const path = open.pop() ?? '';
      try {
        const stats = lstatSync(absolute(path));
        const kind = { isFolder: stats.isDirectory(), isNew: !isFolder(tree.get(path)) };
        if (path && (ignorer.ignores(absolute(path), kind) || skips(absolute(path)))) continue;
        if (path && (kind.isFolder || stats.isFile() || stats.isSymbolicLink())) found.set(path, stats);
        if (found.size > MOST_PATHS) return undefined;
        if (!kind.isFolder) continue;
        if (isWatching && (rewatches || !watchers.has(path))) watchFolder(path);
        for (const name of readdirSync(absolute(path))) open.push(within(path, name));
      } catch {} // It has gone, or may not be read.
    }
    return found;
  }

  function thingAt(path: string, stats: Stats): Thing | undefined {
    if (stats.isDirectory()) return `folder ${(stats.mode & 0o7777).toString(8)}`;
    const stamp = `${stats.size} ${stats.ctimeMs} ${stats.ino}`;
    if (sightings.get(path)?.stamp === stamp) return sightings.get(path)?.thing;
    try {
      const thing = stats.isSymbolicLink() ? `link ${readlinkSync(absolute(path))}` : keep(absolute(path), stats);
      sightings.set(path, { thing, stamp: Date.now() - stats.ctimeMs > CLOCK_TICK_MS ? stamp : '' });
      return thing;
    } catch (error) {
      if (error instanceof Error && 'syscall' in error)
        return error.message.startsWith('ENOENT') ? undefined : `large ${stats.size} ${stats.mtimeMs}`;
      throw error;
    }
  }

  async function look(isThorough: boolean): Promise<string[] | undefined> {
    if (isTooLarge) return undefined;
    // The events of a command that has just ended are in the kernel's queue, and arrive with the next turn of the loop.
    await breathe();
    await pace();
    const hasLostTrack = events > MOST_EVENTS || isUnfinished;
    const isWhole = isThorough || !isWatching || hasLostTrack;
    const isPlaced = (path: string): boolean =>
      !path.includes('/') || (isFolder(tree.get(parentOf(path))) && !hasAncestorIn(path, named));
    const starts = isWhole ? [''] : [...named].filter(isPlaced);
    if (isWhole || starts.some((path) => path.endsWith('.gitignore'))) ignorer.forget();
    const rewatches = !isWhole || hasLostTrack || [...named].some((path) => watchers.has(path));
    [named, events] = [new Set(), 0];

    const found = await walk(starts, rewatches);
    if (found && canWatch && !isWatching && found.size >= FEWEST_WATCHED) {
      isWatching = true;
      // What a background job changes between the walk and the watch is missed until the next thorough look.
      for (const [path, stats] of [['', undefined] as const, ...found]) {
        if (performance.now() > sliceEnds) await pace();
        if (isWatching && (!stats || stats.isDirectory())) watchFolder(path);
      }
    }
    if (!found || tree.size > MOST_PATHS) {
      isTooLarge = true;
      close();
      return undefined;
    }
    return takeIn(found, starts);
  }

  async function takeIn(found: Map<string, Stats>, starts: string[]): Promise<string[]> {
    const roots = new Set(starts);
    const isWhole = roots.has('');
    const wasBelow = isWhole || starts.some((path) => isFolder(tree.get(path)));
    const covered = wasBelow
      ? [...tree.keys()].filter((path) => isWhole || roots.has(path) || hasAncestorIn(path, roots))
      : starts;
    // If the store fails on the way, the next look must go everywhere, and still tell of what this one had found.
    isUnfinished = true;
    for (const path of new Set([...covered, ...found.keys()])) {
      if (performance.now() > sliceEnds) await pace();
      const stats = found.get(path);
      const thing = stats && thingAt(path, stats);
      if (!isFolder(thing)) {
        watchers.get(path)?.close();
        watchers.delete(path);
      }
      if (thing === tree.get(path)) continue;
      if (thing) tree.set(path, thing);
      else for (const map of [tree, sightings]) map.delete(path);
      changed.push(path);
    }
    isUnfinished = false;
    return changed.splice(0);
  }

  function readAgain(path: string): void {
    if (!tree.get(path)?.startsWith('file ')) return;
    try {
      keep(absolute(path), lstatSync(absolute(path)));
    } catch {} // It has gone, which the next look finds.
  }

  return { tree, sightings, look, readAgain, close };
}

const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

function hasAncestorIn(path: string, paths: Set<string>): boolean {
  for (let above = parentOf(path); above; above = parentOf(above)) if (paths.has(above)) return true;
  return false;
}
