// Where a suite is found by its name.

import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fileIn, namesIn } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';

const SHIPPED = fileURLToPath(new URL('../../suites', import.meta.url));

export const usersSuites = ({ home }: AppContext): string => join(home, 'suites');

/** One that ships, one of the user's data folder, or a path. */
export function findSuite(app: AppContext, name: string): string {
  const shelves = [SHIPPED, usersSuites(app)];
  const found = [...shelves.map((shelf) => fileIn(shelf, name)), resolve(app.folder, name)].find(
    (path) => path && statOf(path),
  );
  if (found) return realpathSync(found);
  throw new UsageError(
    `There is no suite, folder or file "${clip(name, 100)}". ${didYouMean(name, shelves.flatMap(namesIn))}`,
  );
}
