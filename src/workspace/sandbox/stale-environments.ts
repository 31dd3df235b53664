// Discards what commands wrote to a Python environment in an overlaid cache, once the user has installed into that
// environment.
//
// Downloads never go out of date, but an environment does: the older files in the overlay would hide the user's newer
// ones.
import { join } from 'node:path';
import { entriesOf, statOf } from '../../util/paths.ts';
import { removeFolder } from '../files/folders.ts';

/** Where Poetry, Pipenv and uv keep their environments, relative to an overlaid directory. */
const ENVIRONMENT_PARENTS = ['pypoetry/virtualenvs', 'virtualenvs', '', 'tools'];

/** Symlinks are left out, because a command could point one anywhere. */
const subfolderNames = (folder: string): string[] =>
  entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? entry.name : []));

function isRealFolder(top: string, path: string): boolean {
  const [first = '', ...rest] = path.split('/');
  return !first || (subfolderNames(top).includes(first) && isRealFolder(join(top, first), rest.join('/')));
}

function lastInstallTime(environment: string): number {
  const lib = join(environment, 'lib');
  return Math.max(0, ...subfolderNames(lib).map((python) => statOf(join(lib, python, 'site-packages'))?.ctimeMs ?? 0));
}

/** Call this only while the overlay is not mounted. */
export function dropStaleEnvironments({ folder, upper }: { folder: string; upper: string }): void {
  for (const parent of ENVIRONMENT_PARENTS.filter((path) => isRealFolder(upper, path)))
    for (const name of subfolderNames(join(upper, parent))) {
      const written = join(upper, parent, name);
      const firstWritten = statOf(written)?.birthtimeMs || Infinity;
      if (lastInstallTime(join(folder, parent, name)) > firstWritten) removeFolder(written);
    }
}
