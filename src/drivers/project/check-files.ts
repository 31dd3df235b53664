// Tracks the files that the features' checks depend on. A builder may change them only if a reviewer accepts the
// change.

import { lstatSync } from 'node:fs';
import { join, relative } from 'node:path';
import { analyzeCheck } from '../../checks/definition/analyze-check.ts';
import { listNames } from '../../formats/user-files.ts';
import type { ProjectContext } from './context.ts';
import { checkFilesFound, type ProjectCheckFiles } from './events.ts';
import { isRegularFile, tryReadText } from './files.ts';
import type { ProjectFeature } from './list.ts';
import type { ProjectState } from './state.ts';

const CHECKS_DIR = 'checks';

/** The key includes `passes` because a builder may create files that its check names. They are found once it passes. */
const keyOf = ({ check, passes }: ProjectFeature): string => `${passes} ${check}`;

/** Records the files of the checks that are new. Call it only while the workspace holds no unchecked work. */
export async function recordCheckFiles({ own, run, host }: ProjectContext): Promise<void> {
  const has = (path: string): boolean => isRegularFile(join(run.folder, path));
  const textOf = (path: string): string => tryReadText(join(run.folder, path)) ?? '';
  const found: Record<string, ProjectCheckFiles> = {};
  for (const feature of own.list?.items ?? []) {
    if (!feature.check || own.checkFiles[keyOf(feature)]) continue;
    const { named, entries } = await analyzeCheck(feature.check, { task: '', isBuilding: true, has, textOf });
    found[keyOf(feature)] = { files: named, entries };
  }
  if (Object.keys(found).length) await host.record(checkFilesFound(found));
}

/** The files that checks name outside the directory `checks/`, and the parts of files that they depend on. */
function namedCheckFiles(own: Readonly<ProjectState>): ProjectCheckFiles {
  const all = own.list?.items.flatMap((feature) => own.checkFiles[keyOf(feature)] ?? []) ?? [];
  const files = all.flatMap((each) => each.files).filter((path) => !path.startsWith(`${CHECKS_DIR}/`));
  const entries = new Map(all.flatMap((each) => each.entries).map((entry) => [JSON.stringify(entry), entry]));
  return { files: [...new Set(files)], entries: [...entries.values()] };
}

/** Everything that the checks depend on. `files` are globs. */
export function checkFilesOf(own: Readonly<ProjectState>): ProjectCheckFiles {
  const { files, entries } = namedCheckFiles(own);
  return { files: [`${CHECKS_DIR}/**`, ...files], entries };
}

/** The files to protect from a run that may add checks but not change any. */
export function listExistingCheckFiles(folder: string, own: Readonly<ProjectState>): string[] {
  function listFiles(path: string): string[] {
    if (isRegularFile(path)) return [relative(folder, path)];
    if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return [];
    return listNames(path).flatMap((name) => listFiles(join(path, name)));
  }
  return [...listFiles(join(folder, CHECKS_DIR)), ...namedCheckFiles(own).files];
}

/** The `protect` globs of all the features, which no builder may change. */
export const protectedGlobs = (own: Readonly<ProjectState>): string[] => [
  ...new Set(own.list?.items.flatMap(({ protect }) => protect)),
];
