// A sweep: one pass over the control files of some repositories. The user's changes are accepted, and the run's are
// disarmed.

import type { Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { GitRemoval } from '../../core/git-guard.ts';
import { isInside } from '../../util/paths.ts';
import { contentAt, lstatAt } from './byte-paths.ts';
import { type ControlFile, type UserGitConfig, visitControlFiles } from './control-files.ts';
import { type ControlFileVersion, disarm } from './disarm.ts';
import { findDroppedMounts, isMounted, type ReadOnlyMountPoints } from './mount-points.ts';
import { quarantine } from './quarantine.ts';

/** The last version of a control file that was allowed to stay. */
interface AcceptedFile extends ControlFileVersion {
  /** Tells two versions apart where the content could not be read. */
  stamp: string;
  /** Identifies the file after its repository has been moved. */
  folderInode?: number;
  /** Whether the user wrote this version. If not, it is the run's, and harmless. */
  isUsers: boolean;
}

/**
 * It is plain JSON, since another process continues from it if this one dies. All paths but `quarantine` are byte
 * strings.
 */
export interface GuardState {
  /** The directories that are searched for repositories. `skipped` has those within them that are not. */
  roots: string[];
  skipped: string[];
  /** Repositories that no search would find, such as the one that the workspace lies in. */
  outer: string[];
  /** The directories that the run can write to. The guard never changes a file outside them. */
  writable: string[];
  mounted: ReadOnlyMountPoints;
  users: UserGitConfig;
  runStartedAt: number;
  quarantine: string;
  accepted: Record<string, AcceptedFile>;
}

/** Whether the run made the present version of a file. */
export type IsWrittenByRun = (stats: Stats, file: ControlFile) => boolean;

export interface SweepResult {
  removals: GitRemoval[];
  hasStateChanged: boolean;
}

const isSameVersion = (a: AcceptedFile, b: AcceptedFile): boolean =>
  a.isLink === b.isLink &&
  a.content === b.content &&
  (a.mode & 0o100) === (b.mode & 0o100) &&
  (a.content !== undefined || a.stamp === b.stamp);

export function sweep(state: GuardState, repositories: readonly string[], isByRun: IsWrittenByRun): SweepResult {
  const { accepted, writable } = state;
  const result: SweepResult = { removals: [], hasStateChanged: false };
  const isWritable = (path: string): boolean => writable.some((folder) => isInside(folder, path));
  const acceptedWithSameName = (path: string): AcceptedFile[] =>
    Object.entries(accepted).flatMap(([other, file]) => (basename(other) === basename(path) ? file : []));

  function checkFile(file: ControlFile, stats: Stats): void {
    const { path } = file;
    const now: AcceptedFile = {
      content: contentAt(path, stats),
      isLink: stats.isSymbolicLink(),
      mode: stats.mode,
      stamp: `${stats.ino} ${stats.size} ${stats.mtimeMs}`,
      isUsers: true,
    };
    const known = accepted[path];
    if (known && isSameVersion(known, now)) return;
    result.hasStateChanged = true;
    now.folderInode = lstatAt(dirname(path))?.ino;
    const isOlderThanRun = !known && !file.gitFolder && stats.ctimeMs < state.runStartedAt;
    if (isOlderThanRun || !isWritable(path) || isMounted(state.mounted, path) || !isByRun(stats, file)) {
      accepted[path] = now;
      return;
    }

    const sameNamed = known ? [] : acceptedWithSameName(path);
    // A copy of a file of the user's may stay, as in a copy of their repository, or a new one with their template's hooks.
    const isCopy = file.kind !== 'commondir' && sameNamed.some((other) => other.isUsers && isSameVersion(other, now));
    const before =
      known ?? sameNamed.find(({ folderInode }) => folderInode === now.folderInode && file.kind === 'config');
    const disarmed = isCopy ? undefined : disarm(file, now, before, isWritable);
    if (disarmed) result.removals.push(quarantine(state.quarantine, path, now, disarmed));
    const remaining = disarmed ? disarmed.replacement : now;
    if (remaining && remaining !== known) accepted[path] = { ...now, ...remaining, isUsers: false };
  }

  visitControlFiles([...state.outer, ...repositories], state.users, (file) => {
    const stats = lstatAt(file.path);
    // Hooks are recorded even where the run cannot write, so that copies from the user's template directory are
    // recognised.
    if (stats && !stats.isDirectory() && (isWritable(file.path) || file.kind === 'hook')) checkFile(file, stats);
  });
  for (const path of findDroppedMounts(state.mounted)) {
    delete state.mounted[path];
    result.hasStateChanged = true;
  }
  return result;
}
