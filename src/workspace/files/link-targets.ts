// Snapshots know a file only by its real path, so a pattern that goes through a symbolic link must be given by that too.
import { isAbsolute, join, relative } from 'node:path';
import { isInside, realPathOf } from '../../util/paths.ts';

/** Adds, for each pattern whose leading names lead through a link to another place in `root`, the pattern for that place. */
export function withLinkTargets(root: string, patterns: readonly string[]): string[] {
  const targets = patterns.flatMap((pattern) => {
    const parts = pattern.split('/');
    const firstWildcard = parts.findIndex((part) => /[*?]/.test(part));
    const names = firstWildcard < 0 ? parts : parts.slice(0, firstWildcard);
    const path = join(root, ...names);
    const real = realPathOf(path);
    if (isAbsolute(pattern) || real === path || real === root || !isInside(root, real)) return [];
    return [relative(root, real), ...parts.slice(names.length)].join('/');
  });
  return [...new Set([...patterns, ...targets])];
}
