// What the rest of Longrein may know of a run's worktree: its branch, and whether the work is on it.

import type { RunOutcome } from '../../core/events.ts';
import { stateSelector } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';

export const branchOf = (run: string): string => `longrein/${run}`;

export interface WorktreeState {
  branch?: string;
  /** When the run last ended, all of its work was on the branch. */
  isAllCommitted?: boolean;
  /** Why the last commit failed, if it did. */
  failure?: string;
  /** The run has begun to work, or has been resumed. */
  hasBegun?: boolean;
}

const worktreeState = stateSelector<WorktreeState>('worktree');

export const isAllCommitted = (run: Readonly<RunState>): boolean => worktreeState(run).isAllCommitted === true;

/** The run has a worktree, and failed before any work. Its worktree and its branch are then removed. */
export const couldNotStart = (run: Readonly<RunState>): boolean =>
  Boolean(run.settings.worktree) && run.ending?.outcome === 'failed' && !worktreeState(run).hasBegun;

/** The run's outcome once the commit is taken into account: a run whose work could not be committed is not done. */
export function outcomeAfterCommit(run: Readonly<RunState>, ending: RunOutcome): RunOutcome {
  const { failure } = worktreeState(run);
  if (!failure) return ending;
  return ending.outcome === 'done'
    ? { outcome: 'failed', cause: 'commit-failed', reason: `${failure}\nMend that, and resume to commit it.` }
    : { ...ending, reason: `${ending.reason}\n${failure}` };
}
