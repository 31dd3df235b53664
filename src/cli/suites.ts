// Finding an eval's suite of tasks by its name.

import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findFileIgnoringCase, listNames } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { SHIPPED_SUITES_DIR } from './shipped-files.ts';

export const userSuitesDir = ({ home }: AppContext): string => join(home, 'suites');

/** `name` is a suite that ships with Longrein, one in the user's data directory, or a path, tried in that order. */
export function findSuite(app: AppContext, name: string): string {
  const searchDirs = [SHIPPED_SUITES_DIR, userSuitesDir(app)];
  const found = [...searchDirs.map((dir) => findFileIgnoringCase(dir, name)), resolve(app.folder, name)].find(
    (path) => path && statOf(path),
  );
  if (found) return realpathSync(found);
  throw new UsageError(
    `There is no suite, folder or file "${clip(name, 100)}". ${didYouMean(name, searchDirs.flatMap(listNames))}`,
  );
}
