// Which paths are the work, which are ignored, and which snapshots leave out.
//
// The ignore files count as they were when the run began. Were they read anew, a run that empties one would turn the
// user's ignored files into its own, for a rollback to delete; and one that adds a line could hide a change. Rules that
// come later count only for folders that are new too, such as the build folder of a new project.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { namesIn } from '../../formats/user-files.ts';
import { statOf } from '../../util/paths.ts';

/** Folders that a tool makes again: caches that are not worth a mention, and installed packages or builds that are. */
const CACHES = /^(?:\.git|__pycache__|\.(?:pytest|mypy|ruff)_cache)$/;
const GENERATED = /^(?:node_modules|\.(?:next|nuxt|svelte-kit|turbo|gradle|tox|nox))$/;
const IN_VIRTUAL_ENVIRONMENT = /^(?:bin|lib|lib64|include|share|etc|man|pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG)$/;
const LARGEST_RULES = 1e6;

export type PathKind = 'work' | 'ignored' | 'generated' | 'skipped';

export interface Ignores {
  /** The text of each folder's ignore rules, by the folder's absolute path. */
  rules: Record<string, string>;
  /** Absolute paths that git tracks although the rules match them, with the folders above them. */
  tracked: string[];
}

export const identityOf = (path: string): string => {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.birthtimeMs}` : '';
};

const textOf = (path: string): string => {
  const stats = statOf(path);
  return stats?.isFile() && stats.size < LARGEST_RULES ? new TextDecoder().decode(readFileSync(path)) : '';
};

/** Some people make one in the folder that has their source, and that is not one. */
const isVirtualEnvironment = (folder: string, name: string): boolean =>
  statOf(join(folder, 'pyvenv.cfg')) !== undefined &&
  (/^\.?v?env/.test(name) || namesIn(folder).every((each) => IN_VIRTUAL_ENVIRONMENT.test(each)));

export interface Ignorer {
  /** Of a path that is not followed as work already. It is absolute. */
  kindOf(path: string, place: { isFolder: boolean; isInIgnored: boolean }): PathKind;
  /** Stop taking in ignore files as those of the start, and return them. */
  freeze(): Ignores;
  track(paths: string[]): void;
  /** An ignore file may have changed. */
  forget(): void;
}

/** With no `frozen`, the run is at its start. `usersRules` is the path of git's global ignore file. */
export function createIgnorer(root: string, usersRules: string, frozen?: Ignores): Ignorer {
  const atStart = frozen?.rules ?? {};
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
    kindOf(path, { isFolder, isInIgnored }) {
      const name = path.slice(path.lastIndexOf('/') + 1);
      if (tracked.has(path)) return 'work';
      // A file of that name ties a submodule or a worktree to its git folder.
      if (name === '.git' && !isFolder) return 'ignored';
      if (CACHES.test(name)) return 'skipped';
      const isIgnored =
        isInIgnored || old.ignores(path, isFolder) || (isFolder && isFrozen && present.ignores(path, true));
      if (!isFolder) return isIgnored || name === 'node_modules' ? 'ignored' : 'work';
      const isInstalled = name === 'node_modules' || name === 'site-packages' || isVirtualEnvironment(path, name);
      if (isInstalled || statOf(join(path, 'CACHEDIR.TAG')) || (isIgnored && GENERATED.test(name))) return 'generated';
      return isIgnored ? 'ignored' : 'work';
    },
    freeze() {
      isFrozen = true;
      return { rules: atStart, tracked: [...tracked] };
    },
    track(paths) {
      for (const path of paths)
        for (let each = join(root, path); each !== root; each = dirname(each)) tracked.add(each);
    },
    forget: () => present.cache.clear(),
  };
}
