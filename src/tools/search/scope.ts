// Which files a search is about.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import type { Workspace } from '../../core/workspace.ts';
import { locate, shown, statOf } from '../../util/paths.ts';
import { missing } from '../missing.ts';

export const MOST_HITS = 50;
export const IGNORED = 'Ignored files are left out, unless path names their folder.';

export interface Scope {
  path: string;
  /** Where ripgrep runs, and what it is to search from there. */
  folder: string;
  subject: string;
  /** The name to show for a path that ripgrep printed. */
  nameOf(found: string): string;
  mayShow(found: string): boolean;
}

export async function scopeOf(workspace: Workspace, given: string): Promise<Scope> {
  const path = locate(workspace, given);
  const stats = statOf(path);
  if (!stats) throw await missing(workspace, path);
  const [folder, subject] = stats.isDirectory() ? [path, '.'] : [dirname(path), `./${basename(path)}`];
  const real = realpathSync(folder);
  const { access, needsApprovalToRead } = workspace;
  const isApproved = needsApprovalToRead(path) || needsApprovalToRead(join(real, subject));
  return {
    path,
    folder,
    subject,
    mayShow: (found) =>
      access(join(real, found)) !== 'hidden' && (isApproved || !needsApprovalToRead(join(real, found))),
    nameOf: (found) => shown(workspace, join(folder, found)),
  };
}

/**
 * A glob without a slash is for file names. One with a slash may start at the scope or at the workspace's root.
 * ripgrep's own --glob would bring ignored files back.
 */
export function globFilter(glob: string, scope: Scope): (found: string) => boolean {
  if (glob.includes(',') && !glob.includes('{')) {
    const filters = glob.split(',').flatMap((each) => (each.trim() ? [globFilter(each.trim(), scope)] : []));
    return (found) => filters.some((filter) => filter(found));
  }
  if (glob.startsWith('!')) {
    const excluded = globFilter(glob.slice(1), scope);
    return (found) => !excluded(found);
  }
  const matches = picomatch(glob.endsWith('/') ? `${glob}**` : glob, { dot: true });
  if (!glob.includes('/')) return (found) => matches(basename(found));
  return (found) => matches(join(found)) || matches(scope.nameOf(found)) || matches(join(scope.folder, found));
}

/** The largest counts, a line each. */
export function tally(counts: Iterable<[string, number]>, what: string): string {
  const sorted = [...counts].sort(([a, many], [b, more]) => more - many || (a < b ? -1 : 1));
  const lines = sorted.slice(0, MOST_HITS).map(([name, hits]) => `${name}: ${hits}`);
  return [...lines, ...(sorted.length > MOST_HITS ? [`[and ${sorted.length - MOST_HITS} more ${what}]`] : [])].join(
    '\n',
  );
}
