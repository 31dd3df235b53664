// Chooses among a run's files by the paths that the user gives to `diff` and `rollback`.

import { isAbsolute, relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { globReadings } from '../util/globs.ts';
import { isInside } from '../util/paths.ts';
import { withLinkTargets } from '../workspace/files/link-targets.ts';

/**
 * Reads path arguments as git does: they are relative to the current directory if that is inside the run's, a directory
 * stands for everything in it, and wildcards work. Without any, there is no filter.
 */
export function createPathFilter(
  { folder: current }: AppContext,
  root: string,
  given: string[],
): ((path: string) => boolean) | undefined {
  if (!given.length) return undefined;
  const named = given.map((path) => {
    const absolute = resolve(isInside(root, current) || isAbsolute(path) ? current : root, path);
    if (!isInside(root, absolute)) throw new UsageError(`${path} is outside the run's folder, ${root}.`);
    return relative(root, absolute);
  });
  const paths = withLinkTargets(root, named);
  const globs = paths.filter((path) => /[*?]/.test(path));
  const fitsGlob = globs.length ? picomatch(globs.flatMap(globReadings), { dot: true, bash: true }) : () => false;
  return (path) => paths.some((chosen) => !chosen || isInside(chosen, path)) || fitsGlob(path);
}
