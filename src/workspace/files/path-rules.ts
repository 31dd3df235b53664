// Matches paths against deny and ask rules. An ambiguous pattern gets every interpretation here, whereas an allow rule
// (util/paths.ts) gets only the narrowest.

import { realpathSync } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { UsageError } from '../../util/errors.ts';
import { globReadings } from '../../util/globs.ts';
import { entriesOf, isInside, statOf } from '../../util/paths.ts';

type RuleContext = Pick<Workspace, 'root' | 'env'>;

/**
 * One interpretation of a pattern: the paths under `base` that `glob` matches, or `base` itself if there is no glob.
 */
interface Interpretation {
  base: string;
  glob?: string;
}

const MAX_LISTED_ENTRIES = 2_000_000;
/**
 * The search for paths to hide from commands skips these, unless the pattern names them: hiding `*.pem` there would
 * take away pip's certificates.
 */
const NOT_SEARCHED = /^(?:node_modules|site-packages|\.git)$/;
const VIRTUAL_FILE_SYSTEMS = ['/proc', '/sys', '/dev'];
const GLOB_OPTIONS = { dot: true, nocase: true };

function interpretPattern({ root, env }: RuleContext, pattern: string): Interpretation[] {
  const path = pattern.replace(/^~(?=\/|$)/, () => env.HOME ?? '~').replace(/^\.\/(?=.)|(?<=.)\/(?:\*\*)?$/g, '');
  const isInAnyFolder = !pattern.replace(/^\.\/|\/$/g, '').includes('/') && !/^(?:\.\.?$|~$|\/)/.test(pattern);
  // In Claude Code's rules, /src is relative to the project's root, so that interpretation is included.
  const starts = [isAbsolute(path) ? '/' : root, ...(pattern.startsWith('/') && !isInside(root, path) ? [root] : [])];
  const parts = (isInAnyFolder ? `**/${path}` : path).replace(/(^|\/)\*\*(?=[^/*])/g, '$1**/*').split('/');
  const firstWildcard = parts.findIndex((part) => /[*?[{(]/.test(part));
  const literalParts = firstWildcard < 0 ? parts : parts.slice(0, firstWildcard);
  const globParts = parts.slice(literalParts.length);
  return starts.flatMap((start) => {
    const base = join(start, ...literalParts);
    const globs = globParts.length ? globReadings(globParts.join('/')) : [undefined];
    const bases = [resolve(base), statOf(base) ? realpathSync(base) : resolve(base)];
    return [...new Set(bases)].flatMap((each) => globs.map((glob) => ({ base: each, glob })));
  });
}

function createMatcher({ base, glob }: Interpretation): (path: string) => boolean {
  const matches = glob ? picomatch([glob, `${glob}/**`], GLOB_OPTIONS) : () => true;
  const folder = base.toLowerCase();
  const prefixLength = base === '/' ? 1 : base.length + 1;
  return (path) =>
    isInside(folder, path.toLowerCase()) &&
    (!glob || (path.length > prefixLength && matches(path.slice(prefixLength))));
}

/**
 * Returns a test of whether an absolute path matches a pattern, or is inside a directory that does. Letter case is
 * ignored, as some file systems ignore it.
 */
export function createRestrictedPathMatcher(
  context: RuleContext,
  patterns: readonly string[],
): (path: string) => boolean {
  const matchers = patterns.flatMap((pattern) => interpretPattern(context, pattern)).map(createMatcher);
  const names = patterns.filter((pattern) => !pattern.includes('/'));
  const hasName = names.length ? picomatch(names.flatMap(globReadings), GLOB_OPTIONS) : () => false;
  return (path) =>
    matchers.some((matches) => matches(path)) || (!isInside(context.root, path) && hasName(basename(path)));
}

/**
 * The existing files and directories that a pattern matches, without their contents. `skips` excludes directories from
 * the search.
 */
export function findRestrictedPaths(
  context: RuleContext,
  pattern: string,
  skips: (folder: string) => boolean,
): string[] {
  let listed = 0;
  const found = interpretPattern(context, pattern).flatMap((interpretation) => {
    const { base, glob } = interpretation;
    if (!glob) return statOf(base) ? base : [];
    const matches = createMatcher(interpretation);
    const maxDepth = /\*\*|\{/.test(glob) ? Infinity : glob.split('/').length;
    const search = (folder: string, depth: number): string[] =>
      entriesOf(folder).flatMap((entry) => {
        const path = join(folder, entry.name);
        if (++listed > MAX_LISTED_ENTRIES)
          throw new UsageError(
            `The rule for ${pattern} needs too many folders searched. Begin it with a folder nearer to its files.`,
          );
        if (matches(path)) return path;
        const isExcluded = NOT_SEARCHED.test(entry.name) && !glob.includes(entry.name);
        const shouldDescend =
          entry.isDirectory() &&
          depth < maxDepth &&
          !isExcluded &&
          !VIRTUAL_FILE_SYSTEMS.includes(path) &&
          !skips(path);
        return shouldDescend ? search(path, depth + 1) : [];
      });
    return search(base, 1);
  });
  return [...new Set(found)];
}
