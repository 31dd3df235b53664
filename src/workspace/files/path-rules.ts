// Matches paths against deny and ask rules. An ambiguous pattern gets every interpretation here, whereas an allow rule
// (util/paths.ts) gets only the narrowest.
import { realpathSync } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { UsageError } from '../../util/errors.ts';
import { entriesOf, isInside, statOf } from '../../util/paths.ts';

type Place = Pick<Workspace, 'root' | 'env'>;

/**
 * One interpretation of a pattern: the paths under `base` that `glob` matches, or `base` itself if there is no glob.
 */
interface Reading {
  base: string;
  glob?: string;
}

const MAX_LISTED = 2_000_000;
/**
 * The search for paths to hide from commands skips these, unless the pattern names them: hiding `*.pem` there would
 * take away pip's certificates.
 */
const NOT_SEARCHED = /^(?:node_modules|site-packages|\.git)$/;
const NOT_FILES = ['/proc', '/sys', '/dev'];
const OPTIONS = { dot: true, nocase: true };

function readingsOf({ root, env }: Place, pattern: string): Reading[] {
  const path = pattern.replace(/^~(?=\/|$)/, () => env.HOME ?? '~').replace(/^\.\/(?=.)|(?<=.)\/(?:\*\*)?$/g, '');
  const isInAnyFolder = !pattern.replace(/^\.\/|\/$/g, '').includes('/') && !/^(?:\.\.?$|~$|\/)/.test(pattern);
  // In Claude Code's rules, /src is relative to the project's root, so that interpretation is included.
  const starts = [isAbsolute(path) ? '/' : root, ...(pattern.startsWith('/') && !isInside(root, path) ? [root] : [])];
  const parts = (isInAnyFolder ? `**/${path}` : path).replace(/(^|\/)\*\*(?=[^/*])/g, '$1**/*').split('/');
  const firstWild = parts.findIndex((part) => /[*?[{(]/.test(part));
  const fixed = firstWild < 0 ? parts : parts.slice(0, firstWild);
  const wild = parts.slice(fixed.length);
  return starts.flatMap((start) => {
    const base = join(start, ...fixed);
    // Brackets and parentheses may be part of a name, as in app/(shop)/[id].
    const globs = wild.length ? [wild.join('/'), wild.join('/').replace(/[()[\]]/g, '\\$&')] : [undefined];
    const bases = [resolve(base), statOf(base) ? realpathSync(base) : resolve(base)];
    return [...new Set(bases)].flatMap((each) => [...new Set(globs)].map((glob) => ({ base: each, glob })));
  });
}

function matcherOf({ base, glob }: Reading): (path: string) => boolean {
  const matches = glob ? picomatch([glob, `${glob}/**`], OPTIONS) : () => true;
  const folder = base.toLowerCase();
  const length = base === '/' ? 1 : base.length + 1;
  return (path) =>
    isInside(folder, path.toLowerCase()) && (!glob || (path.length > length && matches(path.slice(length))));
}

/**
 * Returns a test of whether an absolute path matches a pattern, or is inside a directory that does. Letter case is
 * ignored, as some file systems ignore it.
 */
export function restrictedBy(place: Place, patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns.flatMap((pattern) => readingsOf(place, pattern)).map(matcherOf);
  const names = patterns.filter((pattern) => !pattern.includes('/'));
  const hasName = names.length ? picomatch(names, OPTIONS) : () => false;
  return (path) =>
    matchers.some((matches) => matches(path)) || (!isInside(place.root, path) && hasName(basename(path)));
}

/**
 * The existing files and directories that a pattern matches, without their contents. `skips` excludes directories from
 * the search.
 */
export function pathsRestrictedBy(place: Place, pattern: string, skips: (folder: string) => boolean): string[] {
  let listed = 0;
  const found = readingsOf(place, pattern).flatMap((reading) => {
    const { base, glob } = reading;
    if (!glob) return statOf(base) ? base : [];
    const matches = matcherOf(reading);
    const deepest = /\*\*|\{/.test(glob) ? Infinity : glob.split('/').length;
    const search = (folder: string, depth: number): string[] =>
      entriesOf(folder).flatMap((entry) => {
        const path = join(folder, entry.name);
        if (++listed > MAX_LISTED)
          throw new UsageError(
            `The rule for ${pattern} needs too many folders searched. Begin it with a folder nearer to its files.`,
          );
        if (matches(path)) return path;
        const isLeftOut = NOT_SEARCHED.test(entry.name) && !glob.includes(entry.name);
        const goesOn =
          entry.isDirectory() && depth < deepest && !isLeftOut && !NOT_FILES.includes(path) && !skips(path);
        return goesOn ? search(path, depth + 1) : [];
      });
    return search(base, 1);
  });
  return [...new Set(found)];
}
