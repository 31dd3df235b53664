// Drops what commands wrote to a Python environment in an overlaid cache, once the user has installed into it themselves.
//
// Downloads never go out of date, but an environment does: the older files in the overlay would hide the user's newer ones.
import { join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import { removeFolder } from '../files/folders.ts';
import { entriesOf } from './cache-folders.ts';

/** From an overlaid folder: where Poetry, Pipenv and uv keep their environments. */
const HOMES_OF_ENVIRONMENTS = ['pypoetry/virtualenvs', 'virtualenvs', '', 'tools'];

/** Links are left out, since commands can make them. */
const foldersIn = (folder: string): string[] =>
  entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? entry.name : []));

function isRealFolder(top: string, path: string): boolean {
  const [first = '', ...rest] = path.split('/');
  return !first || (foldersIn(top).includes(first) && isRealFolder(join(top, first), rest.join('/')));
}

function lastInstallIn(environment: string): number {
  const lib = join(environment, 'lib');
  return Math.max(0, ...foldersIn(lib).map((python) => statOf(join(lib, python, 'site-packages'))?.ctimeMs ?? 0));
}

/** The overlay must not be mounted. */
export function dropStaleEnvironments({ folder, upper }: { folder: string; upper: string }): void {
  for (const home of HOMES_OF_ENVIRONMENTS.filter((path) => isRealFolder(upper, path)))
    for (const name of foldersIn(join(upper, home))) {
      const written = join(upper, home, name);
      const firstWritten = statOf(written)?.birthtimeMs || Infinity;
      if (lastInstallIn(join(folder, home, name)) > firstWritten) removeFolder(written);
    }
}
