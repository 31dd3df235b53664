// Finds Python's cached bytecode, so that it can be removed. Python reuses it if the source has the same size and the
// same time to the second, so after a quick edit such as "-" to "+" a check would run the old code.
import { readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { statOf } from '../util/paths.ts';

/** The existing bytecode files of `paths`. All paths are relative to `root`, and no result leads through a link. */
export function findBytecode(root: string, paths: readonly string[]): string[] {
  const sources = new Set(paths.filter((path) => path.endsWith('.py')));
  return [...new Set([...sources].map(dirname))].flatMap((folder) => {
    const cache = join(root, folder, '__pycache__');
    if (!statOf(cache)?.isDirectory() || realpathSync(cache) !== cache) return [];
    return readdirSync(cache)
      .filter((name) => sources.has(join(folder, `${name.split('.')[0]}.py`)))
      .map((name) => join(folder, basename(cache), name));
  });
}
