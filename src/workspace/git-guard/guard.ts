// The git guard decides when the control files are swept: before and after everything that the run does, and at its
// end.
//
// One guard serves a run and all its children. In a small tree, each sweep first searches for new repositories. In a
// large one the search runs in the background, and a file that it finds is attributed by the time of its last change.

import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { GitGuard, GitRemoval } from '../../core/git-guard.ts';
import type { Mount } from '../../core/workspace.ts';
import { listNames } from '../../formats/user-files.ts';
import { isInside } from '../../util/paths.ts';
import { lstatAt, toByteString } from './byte-paths.ts';
import type { UserGitConfig } from './control-files.ts';
import { createRepositorySearch, searchToEnd } from './find-repositories.ts';
import { recordMountPoints, watchMountPoints } from './mount-points.ts';
import { loadRemovals } from './quarantine.ts';
import { openRecoveryRecord, type RecoveryRecord, sweepAfterDeath } from './recovery.ts';
import { type GuardState, type IsWrittenByRun, sweep } from './sweep.ts';
import { byTimeOfChange } from './work-periods.ts';

const MAX_SYNC_SEARCH_FOLDERS = 400;
const SLICE_MS = 2;
/** After a search in the background, the next waits this many times as long as it took. */
const REST_FACTOR = 10;

export interface GuardedWorkspace {
  /** The directories to search. */
  roots: string[];
  /** The `.git` of the repository that the workspace lies in. */
  outer: string;
  mounts: readonly Mount[];
}

export interface GitGuardOptions extends GuardedWorkspace {
  runFolder: string;
  dataFolder: string;
  users: UserGitConfig;
  runStartedAt: number;
}

export interface OpenGitGuard extends GitGuard {
  /** Extends the guard to a child run's workspace. */
  extend(workspace: GuardedWorkspace): void;
  /** Call it when every process of the run has ended. */
  close(): void;
}

/** Makes the last sweep for any earlier process of the run that was killed before it could. */
export function finishEarlierSweeps(runFolder: string, diedAt: number | undefined): void {
  const records = join(runFolder, 'git-guard');
  for (const name of listNames(records)) {
    sweepAfterDeath(join(records, name), diedAt);
    rmSync(join(records, name), { recursive: true, force: true });
  }
}

export function openGitGuard(options: GitGuardOptions): OpenGitGuard {
  const state = initialState(options);
  const search = createRepositorySearch(state.skipped);
  const removals = loadRemovals(state.quarantine);
  /** The times at which the run began and ended work, in turn. */
  const periods: number[] = [];
  let repositories: string[] = [];
  let record: RecoveryRecord | undefined;
  let inventory: Promise<void> | undefined;
  /** How many commands and tool calls are under way. */
  let activeWork = 0;
  let isClosed = false;
  /** It stays set during the rest that follows a background search. */
  let isSearching = false;
  let isSearchDue = false;
  let timer: NodeJS.Timeout | undefined;
  let stopWatching: (() => void) | undefined;

  function sweepBy(isByRun: IsWrittenByRun): void {
    const result = sweep(state, repositories, isByRun);
    // A file that cannot be removed is found again by every sweep, but is reported only once.
    const isUnreported = ({ path, failure }: GitRemoval): boolean =>
      !failure || !removals.some((other) => other.path === path && other.failure);
    removals.push(...result.removals.filter(isUnreported));
    if (result.hasStateChanged) record?.saveState(state);
  }

  /** Returns the time that it took, without its pauses. */
  async function searchInSlices(): Promise<number> {
    const steps = search.search(state.roots);
    for (let spentMs = 0; !isClosed; spentMs += SLICE_MS) {
      const sliceEndsAt = performance.now() + SLICE_MS;
      while (performance.now() < sliceEndsAt) {
        const step = steps.next();
        if (!step.done) continue;
        repositories = step.value;
        return spentMs;
      }
      await nextTurn();
    }
    return 0;
  }

  async function searchInBackground(): Promise<void> {
    isSearching = true;
    isSearchDue = false;
    const spentMs = await searchInSlices();
    if (isClosed) return;
    sweepBy(byTimeOfChange(periods));
    timer = setTimeout(() => {
      isSearching = false;
      if (isSearchDue) void searchInBackground();
    }, spentMs * REST_FACTOR);
  }

  /**
   * It is called whenever `activeWork` is about to change, so everything since the last call has one author: the run or
   * the user.
   */
  function sweepNow(): void {
    if (!record || isClosed) return;
    const isSmall = !isSearching && !isSearchDue && search.size() <= MAX_SYNC_SEARCH_FOLDERS;
    if (isSmall) repositories = searchToEnd(search, state.roots);
    sweepBy(() => activeWork > 0);
    if (isSmall || !activeWork) return;
    isSearchDue = true;
    if (!isSearching) void searchInBackground();
  }

  function recordPeriodBoundary(): void {
    const now = Date.now();
    periods.push(now);
    record?.addTime(now);
  }

  /** Accepts the control files as they are, as the user's own. */
  async function takeInventory(): Promise<void> {
    await searchInSlices();
    if (isClosed) return;
    sweepBy(() => false);
    record = openRecoveryRecord(join(options.runFolder, 'git-guard', randomUUID()));
    record.saveState(state);
    if (activeWork) recordPeriodBoundary();
    stopWatching = watchMountPoints(state.mounted, sweepNow);
  }

  function sweepAll(): void {
    if (!periods.length || isClosed) return;
    sweepBy(() => activeWork > 0);
    repositories = searchToEnd(search, state.roots);
    sweepBy(byTimeOfChange(periods));
  }

  return {
    ready() {
      inventory ??= takeInventory();
      return inventory;
    },
    beginWork() {
      if (!activeWork) sweepNow();
      activeWork++;
      if (activeWork === 1 && record) recordPeriodBoundary();
      let hasEnded = false;
      return () => {
        if (hasEnded) return;
        hasEnded = true;
        sweepNow();
        activeWork--;
        if (activeWork === 0 && record && !isClosed) recordPeriodBoundary();
      };
    },
    sweepAll,
    removals: () => removals,
    extend(workspace) {
      if (addWorkspace(state, workspace)) record?.saveState(state);
    },
    close() {
      sweepAll();
      isClosed = true;
      clearTimeout(timer);
      stopWatching?.();
      record?.discard();
    },
  };
}

function initialState(options: GitGuardOptions): GuardState {
  const { runFolder, dataFolder, users, runStartedAt, mounts } = options;
  const state: GuardState = {
    roots: [],
    skipped: [toByteString(dataFolder)],
    outer: [],
    writable: [toByteString(join(runFolder, 'children'))],
    mounted: {},
    users,
    runStartedAt,
    quarantine: join(runFolder, 'git-quarantine'),
    accepted: {},
  };
  addWorkspace(state, options);
  const readOnly = mounts.flatMap(({ path, access }) => (access === 'ro' ? toByteString(path) : []));
  const isWithinWritable = (path: string): boolean =>
    state.writable.some((folder) => isInside(folder, path)) && !state.writable.some((folder) => isInside(path, folder));
  return { ...state, mounted: recordMountPoints(readOnly.filter(isWithinWritable)) };
}

/**
 * Returns whether the state has changed. It also drops paths that no longer exist, such as a finished child's worktree.
 */
function addWorkspace(state: GuardState, { roots, outer, mounts }: GuardedWorkspace): boolean {
  const serializePaths = (): string => JSON.stringify([state.roots, state.outer, state.writable]);
  const before = serializePaths();
  const union = (known: string[], more: string[]): string[] => [...new Set([...known, ...more.map(toByteString)])];
  const isNew = (path: string): boolean => !state.writable.some((folder) => isInside(folder, toByteString(path)));
  const writable = mounts.flatMap(({ path, access }) => (access === 'rw' && isNew(path) ? path : []));
  state.roots = union(state.roots, roots).filter(lstatAt);
  state.outer = union(state.outer, [outer]).filter((path) => lstatAt(dirname(path)));
  state.writable = union(state.writable, writable);
  return serializePaths() !== before;
}
