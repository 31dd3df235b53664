// Which paths a rule to deny or ask is for. It is read widely, where `pathFits` reads a rule that allows narrowly.
import { type Dirent, readdirSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { UsageError } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';

type Place = Pick<Workspace, 'root' | 'env'>;

/** One reading of a pattern: the paths below `base` that `glob` matches, or without one `base` itself. */
interface Reading {
  base: string;
  glob?: string;
}

const MAX_LISTED = 2_000_000;
/** A wildcard does not reach into these for commands: hiding `*.pem` there would take pip's certificates away. */
const NOT_SEARCHED = /^(?:node_modules|site-packages|\.git)$/;
const NOT_FILES = ['/proc', '/sys', '/dev'];
const OPTIONS = { dot: true, nocase: true };

function readingsOf({ root, env }: Place, pattern: string): Reading[] {
  const path = pattern.replace(/^~(?=\/|$)/, () => env.HOME ?? '~').replace(/^\.\/(?=.)|(?<=.)\/(?:\*\*)?$/g, '');
  const isInAnyFolder = !pattern.replace(/^\.\/|\/$/g, '').includes('/') && !/^(?:\.\.?$|~$|\/)/.test(pattern);
  // Claude Code starts /src at the project's root.
  const starts = [isAbsolute(path) ? '/' : root, ...(pattern.startsWith('/') && !isInside(root, path) ? [root] : [])];
  const parts = (isInAnyFolder ? `**/${path}` : path).replace(/(^|\/)\*\*(?=[^/*])/g, '$1**/*').split('/');
  const firstWild = parts.findIndex((part) => /[*?[{(]/.test(part));
  const [fixed, wild] = firstWild < 0 ? [parts, []] : [parts.slice(0, firstWild), parts.slice(firstWild)];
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
  const [folder, length] = [base.toLowerCase(), base === '/' ? 1 : base.length + 1];
  return (path) =>
    isInside(folder, path.toLowerCase()) && (!glob || (path.length > length && matches(path.slice(length))));
}

/** Whether an absolute path is one that a pattern names, or lies in one. Letter case is ignored, as some file systems do. */
export function restrictedBy(place: Place, patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns.flatMap((pattern) => readingsOf(place, pattern)).map(matcherOf);
  const names = patterns.filter((pattern) => !pattern.includes('/'));
  const hasName = names.length ? picomatch(names, OPTIONS) : () => false;
  return (path) =>
    matchers.some((matches) => matches(path)) || (!isInside(place.root, path) && hasName(basename(path)));
}

/** The files and folders that a pattern names now, without what lies within them. `skips` says where not to look. */
export function pathsRestrictedBy(place: Place, pattern: string, skips: (folder: string) => boolean): string[] {
  let listed = 0;
  const found = readingsOf(place, pattern).flatMap((reading) => {
    const { base, glob } = reading;
    if (!glob) return statOf(base) ? base : [];
    const matches = matcherOf(reading);
    const deepest = /\*\*|\{/.test(glob) ? Infinity : glob.split('/').length;
    const search = (folder: string, depth: number): string[] =>
      entriesIn(folder).flatMap((entry) => {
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

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return []; // It is no folder, or commands cannot list it either.
  }
}
