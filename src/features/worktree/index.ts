// Commits the work of a run with --worktree to its branch, however the run ends.

import * as z from 'zod';
import { notice } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import { isWork } from '../../core/state.ts';
import { messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { commitToBranch, describeCommitNotes } from '../../workspace/git/commit.ts';
import { branchOf, type WorktreeState } from './contract.ts';

const committed = defineEvent('worktree/left', z.object({ branch: z.string(), isPartial: z.boolean().optional() }));
const commitFailed = defineEvent('worktree/commit-failed', z.object({ reason: z.string() }), ({ reason }) => reason);

const settings = {
  worktree: z.boolean().optional().meta({ description: 'work in a new git worktree, and leave a branch' }),
};

export const worktree = defineFeature<WorktreeState, typeof settings>({
  name: 'worktree',
  settings,
  events: [committed, commitFailed],
  initial: {},
  closeTimeoutMs: Infinity,

  reduce(own, event, run) {
    if (committed.is(event)) Object.assign(own, { branch: event.data.branch, isAllCommitted: !event.data.isPartial });
    if (commitFailed.is(event)) own.failure = event.data.reason;
    if (event.type === 'run.resumed') Object.assign(own, { isAllCommitted: false, failure: undefined });
    if (isWork(event, run) || event.type === 'run.resumed') own.hasBegun = true;
    return own;
  },

  async onClose({ run, own, host, settings }, { outcome }) {
    if (!settings.worktree || !own.hasBegun || !run.snapshotStep) return {};
    const branch = branchOf(run.id);
    const subject = `${outcome === 'done' ? '' : 'Unfinished: '}${oneLine(run.task, 60)}`;
    try {
      const facts = await commitToBranch(host, branch, subject, `h${run.seq}w`);
      const isPartial = facts.unsaved.length > 0 || undefined;
      return {
        events: [committed({ branch, isPartial }), ...describeCommitNotes(facts, branch, run.folder).map(notice)],
      };
    } catch (error) {
      const reason = `The work could not be committed, and is in ${run.folder}: ${messageOf(error)}`;
      return { events: [commitFailed({ reason })] };
    }
  },

  report: ({ branch }) => (branch ? { label: 'Branch', text: branch, value: branch } : undefined),
});
