// Walking a workspace's folders, the work first and then what is ignored, each as far as its limit allows.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type FileEntry, isFolder, isTooLarge } from '../../core/snapshots.ts';
import type { Ignorer, PathKind } from './ignored.ts';

/** Once so many paths are followed, a new folder is only noted. Tracked files do not count, and nearer folders come first. */
const MAX_PATHS = { work: 1_000_000, ignored: 20_000 };
/** A folder that a tool can make again. All that matters is whether it is there. */
export const GENERATED_FOLDER: FileEntry = 'large folder';
const SLICE_MS = 4;

/** Lets requests and commands go on during long work: `if (pacer.isDue()) await pacer.pause()`. */
export function createPacer(): { isDue(): boolean; pause(): Promise<void> } {
  let sliceEnds = performance.now() + SLICE_MS;
  return {
    isDue: () => performance.now() > sliceEnds,
    async pause() {
      await nextTurn();
      sliceEnds = performance.now() + SLICE_MS;
    },
  };
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** What is known of the workspace. Paths are from its root. */
export interface KnownFiles {
  files: Map<string, FileEntry>;
  ignored: Map<string, FileEntry>;
}

export interface WalkOptions extends KnownFiles {
  root: string;
  ignorer: Ignorer;
  /** Absolute paths that are no part of the workspace, such as Longrein's own data. */
  skips(path: string): boolean;
  /** The number of tracked files, and whether a path is one. Only the first walk knows them. */
  tracked(): ReadonlyMap<string, unknown>;
  onRepository?(folder: string, options: { isIgnored: boolean }): Promise<void>;
  beforeListing(folder: string): void;
  /** A file or a link. */
  onFile(path: string, stats: Stats, isIgnored: boolean): void;
  /** Something whose entry needs no reading. */
  onEntry(path: string, entry: FileEntry, isIgnored: boolean): void;
}

interface Folder {
  path: string;
  stats: Stats;
  isIgnored: boolean;
}

/** Visits what is at `starts` and below. The root is the empty path. */
export async function walk(starts: readonly string[], options: WalkOptions): Promise<void> {
  const { root, files, ignored, ignorer, skips, tracked, onFile, onEntry } = options;
  const prefix = root === '/' ? root : `${root}/`;
  const pacer = createPacer();
  const waiting: Record<keyof typeof MAX_PATHS, Folder[]> = { work: [], ignored: [] };
  const counts = { work: files.size, ignored: ignored.size };

  function kindOf(path: string, stats: Stats, isInIgnored: boolean): PathKind {
    const known = files.get(path);
    const isDirectory = stats.isDirectory();
    if (!isInIgnored && known && isFolder(known) === isDirectory) return 'work';
    if (!isDirectory && tracked().has(path)) return 'work';
    if (skips(prefix + path)) return 'skipped';
    return ignorer.kindOf(prefix + path, { isFolder: isDirectory, isInIgnored });
  }

  function visit(path: string, isInIgnored: boolean): void {
    const stats = statsOf(prefix + path);
    // Node cannot reach a file whose name is not UTF-8.
    if (!stats && path.includes('\uFFFD') && !isInIgnored) onEntry(path, 'large 0 0', false);
    if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return;
    const kind = path ? kindOf(path, stats, isInIgnored) : 'work';
    if (kind === 'skipped') return;
    if (kind === 'generated') onEntry(path, GENERATED_FOLDER, true);
    else if (stats.isDirectory()) waiting[kind].push({ path, stats, isIgnored: kind === 'ignored' });
    else onFile(path, stats, kind === 'ignored');
  }

  /** A folder that was once passed over stays so: its files would otherwise look like new ones, for a rollback to delete. */
  function isPassedOver({ path, isIgnored }: Folder, names: () => string[]): boolean {
    const area = isIgnored ? 'ignored' : 'work';
    const known = (isIgnored ? ignored : files).get(path);
    if (!path || isFolder(known)) return false;
    if (isTooLarge(known) && known?.startsWith(GENERATED_FOLDER)) return true;
    const limit = MAX_PATHS[area] + (isIgnored ? 0 : tracked().size);
    if (counts[area] >= limit || counts[area] + names().length > limit) return true;
    counts[area] += names().length;
    return false;
  }

  async function list(folder: Folder): Promise<void> {
    const { path, stats, isIgnored } = folder;
    let listed: string[] | undefined;
    function names(): string[] {
      if (!listed) options.beforeListing(path);
      listed ??= namesIn(prefix + path);
      return listed;
    }
    if (isPassedOver(folder, names))
      return onEntry(path, `${GENERATED_FOLDER} ${stats.ino} ${stats.mtimeMs}`, isIgnored);
    if (path) onEntry(path, `folder ${(stats.mode & 0o7777).toString(8)}`, isIgnored);
    if (options.onRepository && (!path || names().includes('.git'))) await options.onRepository(path, { isIgnored });
    for (const name of names()) {
      if (pacer.isDue()) await pacer.pause();
      visit(path ? `${path}/${name}` : name, isIgnored);
    }
  }

  for (const path of starts) {
    if (pacer.isDue()) await pacer.pause();
    visit(path, isFolder(ignored.get(parentOf(path))));
  }
  // Both lists grow while they are gone through.
  for (const folder of waiting.work) await list(folder);
  for (const folder of waiting.ignored) await list(folder);
}

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined; // Its folder may not be entered, or has become a file.
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
