// Finding every repository below some directories, even in ignored ones. A repeated search lists only those that have
// changed.
import { basename } from 'node:path';
import { listFolder, lstatAt } from './byte-paths.ts';

/** A directory can change twice within one tick of the file system's clock, so the time of a fresh one proves nothing. */
const CLOCK_TICK_MS = 20;
/** The only places within `.git` where git looks for further repositories by itself. */
const HOLDS_REPOSITORIES = /^(?:modules|worktrees)$/i;

interface FolderListing {
  /** Absent if the directory changed so recently that it must be listed again. */
  ctimeMs?: number;
  ino: number;
  subfolders: string[];
  repositories: string[];
}

export interface RepositorySearch {
  /**
   * Yields after each directory, so that the caller can pause. Returns the path of each `.git` (directory, file or
   * link), and of each git directory with another name, such as a bare repository.
   */
  search(roots: readonly string[]): Generator<void, string[]>;
  /** How many directories the last search went through. */
  size(): number;
}

/** Paths are byte strings. */
export function createRepositorySearch(skipped: readonly string[] = []): RepositorySearch {
  let listings = new Map<string, FolderListing>();

  function readListing(folder: string): FolderListing | undefined {
    const stats = lstatAt(folder);
    if (!stats?.isDirectory()) return undefined;
    const known = listings.get(folder);
    if (known?.ctimeMs === stats.ctimeMs && known.ino === stats.ino) return known;

    const ctimeMs = stats.ctimeMs < Date.now() - CLOCK_TICK_MS ? stats.ctimeMs : undefined;
    const entries = listFolder(folder);
    // A file system may ignore letter case.
    const special = entries.filter(({ name }) => /^(?:\.git|head|objects|commondir)$/i.test(name));
    const has = (pattern: RegExp): boolean => special.some(({ name }) => pattern.test(name));
    const isDotGit = basename(folder) === '.git';
    const isGitFolder = has(/^head$/i) && has(/^(?:objects|commondir)$/i);
    const isGitInternal = isDotGit || (isGitFolder && folder.includes('/.git/'));
    const prefix = folder === '/' ? folder : `${folder}/`;
    const subfolders = entries
      .filter((entry) => entry.isDirectory() && (!isGitInternal || HOLDS_REPOSITORIES.test(entry.name)))
      .map(({ name }) => prefix + name)
      .filter((path) => !skipped.includes(path));
    const repositories: string[] = [];
    if (has(/^\.git$/i)) repositories.push(`${prefix}.git`);
    if (isGitFolder && !isDotGit) repositories.push(folder);
    return { ctimeMs, ino: stats.ino, subfolders, repositories };
  }

  return {
    *search(roots) {
      const seen = new Map<string, FolderListing>();
      const found: string[] = [];
      // The loop also reaches the subdirectories that it adds to this set.
      const folders = new Set(roots);
      for (const folder of folders) {
        const listing = readListing(folder);
        if (!listing) continue;
        seen.set(folder, listing);
        found.push(...listing.repositories);
        for (const subfolder of listing.subfolders) folders.add(subfolder);
        yield;
      }
      listings = seen;
      return found;
    },
    size: () => listings.size,
  };
}

export function searchToEnd(search: RepositorySearch, roots: readonly string[]): string[] {
  const steps = search.search(roots);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
