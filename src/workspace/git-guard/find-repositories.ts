// Finding every repository below some folders, ignored ones too. A later search lists only the folders that have changed.
import { basename } from 'node:path';
import { listFolder, lstatAt } from './byte-paths.ts';

/** A folder can change twice within one tick of the file system's clock, so the time of a fresh one proves nothing. */
const CLOCK_TICK_MS = 20;
/** The only places within `.git` where git looks for further repositories by itself. */
const HOLDS_REPOSITORIES = /^(?:modules|worktrees)$/i;

interface Listing {
  /** Absent if it must be listed again. */
  ctimeMs?: number;
  ino: number;
  subfolders: string[];
  repositories: string[];
}

export interface RepositorySearch {
  /** Yields after each folder. Returns each `.git`, be it a folder, a file or a link, and each git folder of another name. */
  search(roots: readonly string[]): Generator<void, string[]>;
  /** How many folders the last search went through. */
  size(): number;
}

/** Paths are byte strings. */
export function createRepositorySearch(skipped: readonly string[] = []): RepositorySearch {
  let listings = new Map<string, Listing>();

  function listingOf(folder: string): Listing | undefined {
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
    const isGitsOwn = isDotGit || (isGitFolder && folder.includes('/.git/'));
    const prefix = folder === '/' ? folder : `${folder}/`;
    const subfolders = entries
      .filter((entry) => entry.isDirectory() && (!isGitsOwn || HOLDS_REPOSITORIES.test(entry.name)))
      .map(({ name }) => prefix + name)
      .filter((path) => !skipped.includes(path));
    const repositories = [...(has(/^\.git$/i) ? [`${prefix}.git`] : []), ...(isGitFolder && !isDotGit ? [folder] : [])];
    return { ctimeMs, ino: stats.ino, subfolders, repositories };
  }

  return {
    *search(roots) {
      const seen = new Map<string, Listing>();
      const found: string[] = [];
      // The set grows while it is gone through.
      const folders = new Set(roots);
      for (const folder of folders) {
        const listing = listingOf(folder);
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

export function searchAtOnce(search: RepositorySearch, roots: readonly string[]): string[] {
  const steps = search.search(roots);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
