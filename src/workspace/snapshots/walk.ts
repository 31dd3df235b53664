// Walking a workspace's directories: the work first and then what is ignored, each up to a limit on the number of
// paths.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { type FileEntry, isFolder, isTooLarge } from '../../core/snapshots.ts';
import type { PathClassifier, PathKind } from './classify-paths.ts';
import { createPacer } from './pacer.ts';

/**
 * Past this many paths, a new directory is recorded but not entered. Files that git tracks do not count. The walk is
 * breadth-first, so deep directories are the ones left out.
 */
const MAX_PATHS = { work: 1_000_000, ignored: 20_000 };
/** The entry of a directory that a tool can generate again. Only its existence is recorded. */
export const GENERATED_FOLDER: FileEntry = 'large folder';
/** The entry of a file that exists but cannot be read or dated. */
const UNREACHABLE_FILE: FileEntry = 'large 0 0';

/** For a path from the root. The root itself is the empty path. */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** The entries of the workspace's work files and of its ignored files, by their path from the root. */
export interface KnownFiles {
  files: Map<string, FileEntry>;
  ignored: Map<string, FileEntry>;
}

export interface WalkOptions extends KnownFiles {
  root: string;
  classifier: PathClassifier;
  /** Whether an absolute path is left out of the workspace, as Longrein's own data is. */
  skips(path: string): boolean;
  /** The files that git tracks, by path. It is empty after a run's first walk. */
  tracked(): ReadonlyMap<string, unknown>;
  onRepository?(folder: string, options: { isIgnored: boolean }): Promise<void>;
  beforeListing(folder: string): void;
  /** Called for each file and each link. */
  onFile(path: string, stats: Stats, isIgnored: boolean): void;
  /** Called for a path whose entry is known without reading it, such as a directory. */
  onEntry(path: string, entry: FileEntry, isIgnored: boolean): void;
}

interface QueuedFolder {
  path: string;
  stats: Stats;
  isIgnored: boolean;
}

/** Visits what is at `starts` and below. The root is the empty path. */
export async function walk(starts: readonly string[], options: WalkOptions): Promise<void> {
  const { root, files, ignored, classifier, skips, tracked, onFile, onEntry } = options;
  const prefix = root === '/' ? root : `${root}/`;
  const pacer = createPacer();
  const queues: Record<keyof typeof MAX_PATHS, QueuedFolder[]> = { work: [], ignored: [] };
  const counts = { work: files.size, ignored: ignored.size };

  function classify(path: string, stats: Stats, isInIgnored: boolean): PathKind {
    const known = files.get(path);
    const isDirectory = stats.isDirectory();
    if (!isInIgnored && known && isFolder(known) === isDirectory) return 'work';
    if (!isDirectory && tracked().has(path)) return 'work';
    if (skips(prefix + path)) return 'skipped';
    return classifier.classify(prefix + path, { isFolder: isDirectory, isInIgnored });
  }

  function visit(path: string, isInIgnored: boolean): void {
    const stats = tryLstat(prefix + path);
    // Node cannot reach a file whose name is not UTF-8.
    if (!stats && path.includes('\uFFFD') && !isInIgnored) onEntry(path, UNREACHABLE_FILE, false);
    if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return;
    const kind = path ? classify(path, stats, isInIgnored) : 'work';
    if (kind === 'skipped') return;
    if (kind === 'generated') onEntry(path, GENERATED_FOLDER, true);
    else if (stats.isDirectory()) queues[kind].push({ path, stats, isIgnored: kind === 'ignored' });
    else onFile(path, stats, kind === 'ignored');
  }

  /**
   * A directory that was once over the limit stays so. Otherwise its files would look new, and a rollback would delete
   * them. The names in a new directory that fits are counted against the limit.
   */
  function isOverLimit({ path, isIgnored }: QueuedFolder, names: () => string[]): boolean {
    const area = isIgnored ? 'ignored' : 'work';
    const known = (isIgnored ? ignored : files).get(path);
    if (!path || isFolder(known)) return false;
    if (isTooLarge(known) && known?.startsWith(GENERATED_FOLDER)) return true;
    const limit = MAX_PATHS[area] + (isIgnored ? 0 : tracked().size);
    if (counts[area] >= limit || counts[area] + names().length > limit) return true;
    counts[area] += names().length;
    return false;
  }

  async function listFolder(folder: QueuedFolder): Promise<void> {
    const { path, stats, isIgnored } = folder;
    let listed: string[] | undefined;
    function names(): string[] {
      if (!listed) options.beforeListing(path);
      listed ??= tryReaddir(prefix + path);
      return listed;
    }
    if (isOverLimit(folder, names))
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
  // Listing a directory appends its subdirectories to these queues, and the loops reach those too.
  for (const folder of queues.work) await listFolder(folder);
  for (const folder of queues.ignored) await listFolder(folder);
}

function tryLstat(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined; // Its directory cannot be entered, or has become a file.
  }
}

function tryReaddir(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
