// Finds what a run did to ignored files, which snapshots do not track. A check may depend on them, but a fresh clone
// lacks them.
import { lstatSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { type FileTree, isFolder } from '../../core/snapshots.ts';
import type { Workspace } from '../../core/workspace.ts';
import { listNames } from '../../formats/user-files.ts';
import { statOf } from '../../util/paths.ts';
import { type TimeSpan, walkChangedFiles } from './changed-since.ts';
import { findEditedPackages, isDependencyDir } from './edited-packages.ts';

export interface IgnoredChanges {
  /** New files and directories that could be code or settings. */
  made: string[];
  /** Every other change, such as build output or an edit to a file that existed before. */
  changed: string[];
  /** Directories that packages were installed into. */
  installed: string[];
  /** Files of installed packages that were changed by something other than an installer. */
  edited: string[];
}

const CACHE_NAME =
  /^(?:\.git|__pycache__|\.?[\w-]*cache[\w-]*|\.?coverage.*|htmlcov|\.nyc_output|\.hypothesis|\.gradle|\.turbo|\.tox|\.nox|\.DS_Store|logs?|.*\.(?:log|pid|pyc|tsbuildinfo|egg-info))$/;
const BUILD_OUTPUT_NAME = /^(?:dist|build|out|target|bin|obj|lib|tmp|temp|_build|\.next|\.nuxt|\.output|\.svelte-kit)$/;
const CODE_OR_SETTINGS_NAME =
  /^\.env|rc$|\.(?:py|pth|[cm]?[jt]sx?|json|toml|ya?ml|ini|cfg|conf|env|properties|sh|mk|rb|go|work|rs|java|kt|php|[ch]|[ch]pp|sql|txt|csv)$/i;

/** The topmost ignored files and directories, relative to the root. Caches and hidden paths are left out. */
export function listIgnoredPaths({ root, harnessOwns, access }: Workspace, tree: FileTree): string[] {
  const folders = ['', ...[...tree].flatMap(([path, entry]) => (isFolder(entry) ? path : []))];
  return folders
    .flatMap((folder) => listNames(join(root, folder)).map((name) => join(folder, name)))
    .filter((path) => !tree.has(path) && !CACHE_NAME.test(basename(path)))
    .filter((path) => !harnessOwns(join(root, path)) && access(join(root, path)) !== 'hidden');
}

/**
 * Call this after the check, with a span that ends where the check began: a file that the check rewrote then counts as
 * its output, not as the run's change. `ignoredAtStart` is what `listIgnoredPaths` returned when the run started.
 * Without it, no file counts as new.
 */
export async function findIgnoredChanges(
  workspace: Workspace,
  tree: FileTree,
  span: TimeSpan,
  ignoredAtStart?: readonly string[],
): Promise<IgnoredChanges> {
  const known = ignoredAtStart && new Set(ignoredAtStart);
  const found: IgnoredChanges = { made: [], changed: [], installed: [], edited: [] };
  for (const path of listIgnoredPaths(workspace, tree)) {
    const absolute = join(workspace.root, path);
    const stats = lstatSync(absolute, { throwIfNoEntry: false });
    if (stats?.isDirectory() && isDependencyDir(absolute)) {
      const { edited, hasInstalled } = await findEditedPackages(absolute, span);
      found.edited.push(...edited.map((file) => join(path, file)));
      if (hasInstalled) found.installed.push(path);
      continue;
    }
    const isNew = known !== undefined && !known.has(path);
    if (!stats) continue;
    const isTaggedCache = stats.isDirectory() && statOf(join(absolute, 'CACHEDIR.TAG')) !== undefined;
    // The run could have written the tag itself, so a new directory is skipped only if it is named like build output.
    if (isTaggedCache && (!isNew || BUILD_OUTPUT_NAME.test(basename(path)))) continue;
    const firstChange = await walkChangedFiles(absolute, span, (name) => CACHE_NAME.test(name)).next();
    if (firstChange.done) continue;
    if (isNew && couldBeCode(path, stats)) found.made.push(path);
    else found.changed.push(path);
  }
  return found;
}

export const couldBeCode = (path: string, stats?: Stats): boolean =>
  stats?.isDirectory() ? !BUILD_OUTPUT_NAME.test(basename(path)) : CODE_OR_SETTINGS_NAME.test(basename(path));
