// What a run has done to the files that snapshots do not follow. A check may use them, and a fresh clone has none.
import { lstatSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { type FileTree, isFolder } from '../core/snapshots.ts';
import type { Workspace } from '../core/workspace.ts';
import { namesIn } from '../formats/user-files.ts';
import { statOf } from '../util/paths.ts';
import { changedFilesIn, type TimeSpan } from './changed-since.ts';
import { editedPackages, isDependencyFolder } from './dependencies.ts';

export interface IgnoredChanges {
  /** New files and folders that could be code or settings. */
  made: string[];
  /** Whatever else has changed, such as a build's output, or a file that was there before. */
  changed: string[];
  /** Folders that packages were installed into. */
  installed: string[];
  /** Files of installed packages that no installer wrote. */
  edited: string[];
}

const CACHE =
  /^(?:\.git|__pycache__|\.?[\w-]*cache[\w-]*|\.?coverage.*|htmlcov|\.nyc_output|\.hypothesis|\.gradle|\.turbo|\.tox|\.nox|\.DS_Store|logs?|.*\.(?:log|pid|pyc|tsbuildinfo|egg-info))$/;
const BUILD_OUTPUT = /^(?:dist|build|out|target|bin|obj|lib|tmp|temp|_build|\.next|\.nuxt|\.output|\.svelte-kit)$/;
const CODE_OR_SETTINGS =
  /^\.env|rc$|\.(?:py|pth|[cm]?[jt]sx?|json|toml|ya?ml|ini|cfg|conf|env|properties|sh|mk|rb|go|work|rs|java|kt|php|[ch]|[ch]pp|sql|txt|csv)$/i;

/** The ignored files and folders whose own folder is followed, from the root. */
export function ignoredEntries({ root, harnessOwns, access }: Workspace, tree: FileTree): string[] {
  const folders = ['', ...[...tree].flatMap(([path, entry]) => (isFolder(entry) ? path : []))];
  return folders
    .flatMap((folder) => namesIn(join(root, folder)).map((name) => join(folder, name)))
    .filter((path) => !tree.has(path) && !CACHE.test(basename(path)))
    .filter((path) => !harnessOwns(join(root, path)) && access(join(root, path)) !== 'hidden');
}

/**
 * To be called after the check, with the span that ends where the check began: what the check wrote again is then its
 * own output. `atStart` is what `ignoredEntries` gave at the start; without it nothing counts as new.
 */
export async function ignoredChanges(
  workspace: Workspace,
  tree: FileTree,
  span: TimeSpan,
  atStart?: readonly string[],
): Promise<IgnoredChanges> {
  const known = atStart && new Set(atStart);
  const found: IgnoredChanges = { made: [], changed: [], installed: [], edited: [] };
  for (const path of ignoredEntries(workspace, tree)) {
    const absolute = join(workspace.root, path);
    const stats = lstatSync(absolute, { throwIfNoEntry: false });
    if (stats?.isDirectory() && isDependencyFolder(absolute)) {
      const { edited, hasInstalled } = await editedPackages(absolute, span);
      found.edited.push(...edited.map((file) => join(path, file)));
      if (hasInstalled) found.installed.push(path);
      continue;
    }
    const isNew = known !== undefined && !known.has(path);
    const isTaggedCache = stats?.isDirectory() && statOf(join(absolute, 'CACHEDIR.TAG'));
    if (!stats || (isTaggedCache && (!isNew || BUILD_OUTPUT.test(basename(path))))) continue;
    const hasChanged = !(await changedFilesIn(absolute, span, (name) => CACHE.test(name)).next()).done;
    if (hasChanged) found[isNew && couldBeCode(path, stats) ? 'made' : 'changed'].push(path);
  }
  return found;
}

export const couldBeCode = (path: string, stats?: Stats): boolean =>
  stats?.isDirectory() ? !BUILD_OUTPUT.test(basename(path)) : CODE_OR_SETTINGS.test(basename(path));
