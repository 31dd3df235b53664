// Which paths snapshots leave out.
//
// The ignore files count as they were when the run began. Were they read anew, a run that empties one would turn the
// user's ignored files into its own, for a rollback to delete; and one that adds a line could hide a change. Rules that
// come later count only for folders that are new too, such as the build folder of a new project.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { statOf } from '../paths.ts';

const NEVER_THE_WORK = new Set(['.git', 'node_modules', '__pycache__']);
const LARGEST_RULES = 1e6;

export interface Ignores {
  /** The text of each folder's ignore rules, by the folder's absolute path. */
  rules: Record<string, string>;
  /** Absolute paths that git tracks although the rules match them, with the folders above them. */
  tracked: string[];
  /** What the rules left out at the start: the absolute path, and what tells that file or folder from any other. */
  leftOut: [string, string][];
}

const MOST_LEFT_OUT = 1000;

export const identityOf = (path: string): string => {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.birthtimeMs}` : '';
};

const textOf = (path: string): string => {
  const stats = statOf(path);
  return stats?.isFile() && stats.size < LARGEST_RULES ? new TextDecoder().decode(readFileSync(path)) : '';
};

export interface Ignorer {
  /** `path` is absolute, and its folder is not ignored. */
  ignores(path: string, kind: { isFolder: boolean; isNew: boolean }): boolean;
  /** Stop taking in ignore files as those of the start, and return them. */
  freeze(): Ignores;
  track(paths: string[]): void;
  /** An ignore file may have changed. */
  forget(): void;
}

/** With no `frozen`, the run is at its start. `usersRules` is the path of git's global ignore file. */
export function createIgnorer(root: string, usersRules: string, frozen?: Ignores): Ignorer {
  const { rules: atStart = {}, leftOut = [] } = frozen ?? {};
  const tracked = new Set(frozen?.tracked);
  let isFrozen = frozen !== undefined;
  let top = root;
  while (!statOf(join(top, '.git')) && dirname(top) !== top) top = dirname(top);
  if (!statOf(join(top, '.git'))) top = root;

  const onDisk = (folder: string): string =>
    [...(folder === top ? [usersRules, join(top, '.git/info/exclude')] : []), join(folder, '.gitignore')]
      .map(textOf)
      .join('\n')
      .trim();

  function recorded(folder: string): string {
    const text = isFrozen ? '' : onDisk(folder);
    if (text) atStart[folder] = text;
    return atStart[folder] ?? '';
  }

  /** Each folder's rules, with those of the folders above it, nearest first. */
  function chains(read: (folder: string) => string): {
    cache: Map<string, unknown>;
    ignores(path: string, isFolder: boolean): boolean;
  } {
    const cache = new Map<string, { folder: string; rules: Ignore }[]>();
    function chainOf(folder: string): { folder: string; rules: Ignore }[] {
      const known = cache.get(folder);
      if (known) return known;
      const text = read(folder);
      const above = folder === top ? [] : chainOf(dirname(folder));
      const chain = text
        ? [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }, ...above]
        : above;
      cache.set(folder, chain);
      return chain;
    }
    function ignores(path: string, isFolder: boolean): boolean {
      for (const { folder, rules } of chainOf(dirname(path))) {
        const { ignored, unignored } = rules.test(path.slice(folder.length).replace(/^\//, '') + (isFolder ? '/' : ''));
        if (ignored || unignored) return ignored;
      }
      return false;
    }
    return { cache, ignores };
  }

  const [old, present] = [chains(recorded), chains(onDisk)];
  // A workspace that its repository ignores, such as a scratch folder, stands by itself.
  if (top !== root && old.ignores(root, true)) {
    top = root;
    old.cache.clear();
  }
  return {
    ignores(path, { isFolder, isNew }) {
      const name = path.slice(path.lastIndexOf('/') + 1);
      if (tracked.has(path)) return false;
      if (NEVER_THE_WORK.has(name)) return true;
      if (old.ignores(path, isFolder)) {
        if (!isFrozen && leftOut.length < MOST_LEFT_OUT) leftOut.push([path, identityOf(path)]);
        return true;
      }
      if (!isFolder || !isNew) return false;
      const isGenerated = ['pyvenv.cfg', 'CACHEDIR.TAG'].some((name) => statOf(join(path, name)));
      return isGenerated || (isFrozen && present.ignores(path, true));
    },
    freeze() {
      isFrozen = true;
      return { rules: atStart, tracked: [...tracked], leftOut };
    },
    track(paths) {
      for (const path of paths)
        for (let each = join(root, path); each !== root; each = dirname(each)) tracked.add(each);
    },
    forget: () => present.cache.clear(),
  };
}
