// What `grep` and `find` share: which files a search covers, and the counts that replace a result that is too long.

import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { globReadings } from '../../util/globs.ts';
import { statOf } from '../../util/paths.ts';
import { resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { missingPathError } from '../missing-path.ts';

export const MAX_HITS = 50;
export const IGNORED_FILES_NOTE = 'Ignored files are left out, unless path names their folder.';

export interface SearchScope {
  /** The absolute path of the file or directory to search. */
  path: string;
  /** The workspace's root. */
  root: string;
  /** The directory that ripgrep runs in. */
  folder: string;
  /** What ripgrep searches from there: `.`, or one file. */
  target: string;
  /** The name to show for a path that ripgrep printed. */
  displayName(found: string): string;
  /** The real path of what ripgrep printed, unless that leads through a link within the scope. */
  realPath(found: string): string;
  /** Like `mayShow`, for the real path that a link within the scope leads to. No approval covers that. */
  mayRead(real: string): boolean;
  /** False for a hidden file, and for one that needs an approval that this call did not need. */
  mayShow(found: string): boolean;
}

export async function resolveScope(workspace: Workspace, given: string): Promise<SearchScope> {
  const path = resolveHostPath(workspace, given);
  const stats = statOf(path);
  if (!stats) throw await missingPathError(workspace, path);
  const folder = stats.isDirectory() ? path : dirname(path);
  const target = stats.isDirectory() ? '.' : `./${basename(path)}`;
  const real = realpathSync(folder);
  const { access, needsApprovalToRead } = workspace;
  // If the searched path itself needs approval, the call could only get this far by having it.
  const isApproved = needsApprovalToRead(path) || needsApprovalToRead(join(real, target));
  return {
    path,
    root: workspace.root,
    folder,
    target,
    realPath: (found) => join(real, found),
    mayRead: (file) => access(file) !== 'hidden' && !needsApprovalToRead(file) && !workspace.harnessOwns(file),
    mayShow: (found) =>
      access(join(real, found)) !== 'hidden' && (isApproved || !needsApprovalToRead(join(real, found))),
    displayName: (found) => toDisplayPath(workspace, join(folder, found)),
  };
}

/**
 * A glob without a slash matches file names. One with a slash may start at the scope or at the workspace's root.
 * ripgrep's own --glob is not used, because it would match ignored files too.
 */
export function createGlobFilter(glob: string, scope: SearchScope): (found: string) => boolean {
  if (glob.includes(',') && !glob.includes('{')) {
    const filters = glob.split(',').flatMap((each) => (each.trim() ? [createGlobFilter(each.trim(), scope)] : []));
    return (found) => filters.some((filter) => filter(found));
  }
  if (glob.startsWith('!')) {
    const excluded = createGlobFilter(glob.slice(1), scope);
    return (found) => !excluded(found);
  }
  const matches = picomatch(globReadings(glob.endsWith('/') ? `${glob}**` : glob), { dot: true });
  if (!glob.includes('/')) return (found) => matches(basename(found));
  return (found) => matches(join(found)) || matches(scope.displayName(found)) || matches(join(scope.folder, found));
}

/** Lists the largest counts, one on each line. `noun` is what the names are, in the plural. */
export function formatCounts(counts: Iterable<[string, number]>, noun: string): string {
  const sorted = [...counts].sort(([nameA, countA], [nameB, countB]) => countB - countA || (nameA < nameB ? -1 : 1));
  const lines = sorted.slice(0, MAX_HITS).map(([name, hits]) => `${name}: ${hits}`);
  if (sorted.length > MAX_HITS) lines.push(`[and ${sorted.length - MAX_HITS} more ${noun}]`);
  return lines.join('\n');
}
