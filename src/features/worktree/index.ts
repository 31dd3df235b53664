// Leaves the work of a run with --worktree on its branch, however the run ends.

import * as z from 'zod';
import { type NewEvent, notice, type RunOutcome } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import { isWork, lastStepOf, type RunState } from '../../core/state.ts';
import { messageOf } from '../../util/errors.ts';
import { listed, oneLine } from '../../util/text.ts';
import { type CommitFacts, commitToBranch } from '../../workspace/git/commit.ts';

export const branchOf = (run: string): string => `longrein/${run}`;

const left = defineEvent('worktree/left', z.object({ branch: z.string(), isPartial: z.boolean().optional() }));
const commitFailed = defineEvent('worktree/commit-failed', z.object({ reason: z.string() }), ({ reason }) => reason);

const settings = {
  worktree: z.boolean().optional().meta({ description: 'work in a new git worktree, and leave a branch' }),
};

interface WorktreeState {
  branch?: string;
  /** When the run last ended, all of its work was on the branch. */
  isAllCommitted?: boolean;
  /** Why the last commit failed, if it did. */
  failure?: string;
  /** The run has begun to work, or has been resumed. */
  hasBegun?: boolean;
}

const ownOf = (run: Readonly<RunState>): WorktreeState => (run.own.worktree ?? {}) as WorktreeState;

export const isAllCommitted = (run: Readonly<RunState>): boolean => ownOf(run).isAllCommitted === true;

/** The run has a worktree, and failed before any work. Its worktree and its branch are then removed. */
export const couldNotStart = (run: Readonly<RunState>): boolean =>
  Boolean(run.settings.worktree) && run.ending?.outcome === 'failed' && !ownOf(run).hasBegun;

/** A run whose work is not on its branch is not done. */
export function endingAfterCommit(run: Readonly<RunState>, ending: RunOutcome): RunOutcome {
  const { failure } = ownOf(run);
  if (!failure) return ending;
  return ending.outcome === 'done'
    ? { outcome: 'failed', cause: 'commit-failed', reason: `${failure}\nMend that, and resume to commit it.` }
    : { ...ending, reason: `${ending.reason}\n${failure}` };
}

export const worktree = defineFeature<WorktreeState, typeof settings>({
  name: 'worktree',
  settings,
  events: [left, commitFailed],
  initial: {},
  closeTimeoutMs: Infinity,

  reduce(own, event, run) {
    if (left.is(event)) Object.assign(own, { branch: event.data.branch, isAllCommitted: !event.data.isPartial });
    if (commitFailed.is(event)) own.failure = event.data.reason;
    if (event.type === 'run.resumed') Object.assign(own, { isAllCommitted: false, failure: undefined });
    if (isWork(event, run) || event.type === 'run.resumed') own.hasBegun = true;
    return own;
  },

  async onClose({ run, own, host, settings }, { outcome }) {
    if (!settings.worktree || !own.hasBegun || !lastStepOf(run)) return {};
    const branch = branchOf(run.id);
    const subject = `${outcome === 'done' ? '' : 'Unfinished: '}${oneLine(run.task, 60)}`;
    try {
      const facts = await commitToBranch(host, branch, subject, `h${run.seq}w`);
      const isPartial = facts.unsaved.length > 0 || undefined;
      return { events: [left({ branch, isPartial }), ...noticesOf(facts, branch, run.folder)] };
    } catch (error) {
      const reason = `The work could not be committed, and is in ${run.folder}: ${messageOf(error)}`;
      return { events: [commitFailed({ reason })] };
    }
  },

  report: ({ branch }) => (branch ? { label: 'Branch', text: branch, value: branch } : undefined),
});

function noticesOf(
  { unignored, dropped, submodule, unsaved }: CommitFacts,
  branch: string,
  folder: string,
): NewEvent[] {
  const all: [string[], string][] = [
    [unignored, 'Committed although git would ignore them, since the run wrote them and the check saw them'],
    [dropped, 'Not committed although the model added them, since they are copies of your ignored files'],
    [submodule, `The changes to these submodules are on a branch ${branch} in each, to be pushed with the rest`],
    [unsaved, `The changes to these submodules are on no branch of yours, and only in ${folder}`],
  ];
  return all.flatMap(([paths, text]) => (paths.length ? notice(`${text}: ${listed(paths, 8)}`) : []));
}
