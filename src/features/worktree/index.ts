// Leaves the work of a run with --worktree on its branch, however the run ends.

import * as z from 'zod';
import { notice } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import { quoted } from '../../core/shell.ts';
import { lastStepOf } from '../../core/state.ts';
import { lastLine, oneLine } from '../../core/text.ts';
import { succeeded } from '../../core/workspace.ts';

const COMMIT_MS = 3000;

export const branchOf = (run: string): string => `longrein/${run}`;

const left = defineEvent('worktree/left', z.object({ branch: z.string() }));

/** The model may have left the branch for another, or for none. */
const commit = (subject: string, branch: string): string => `git add --all && { git diff --cached --quiet || {
  git config user.email >/dev/null || export GIT_{AUTHOR,COMMITTER}_NAME=Longrein GIT_{AUTHOR,COMMITTER}_EMAIL=longrein@localhost
  git commit --quiet --no-verify --no-gpg-sign --message ${quoted(subject)}; }; } &&
  git update-ref refs/heads/${branch} HEAD`;

const settings = {
  worktree: z.boolean().optional().meta({ description: 'work in a new git worktree, and leave a branch' }),
};

export const worktree = defineFeature<{ branch?: string }, typeof settings>({
  name: 'worktree',
  settings,
  events: [left],
  initial: {},
  reduce: (own, event) => (left.is(event) ? event.data : own),

  // In the sandbox: git runs programs that the files of a nested repository name.
  async onClose({ run, host: { workspace, outputs }, settings }, { outcome }) {
    if (!settings.worktree || !lastStepOf(run)) return {};
    const ref = `h${run.seq}w`;
    const subject = `${outcome === 'done' ? '' : 'Unfinished: '}${oneLine(run.task, 60)}`;
    const { end } = await (await workspace.start(commit(subject, branchOf(run.id)), { ref, timeoutMs: COMMIT_MS }))
      .ended;
    const problem = notice(
      `The work could not be committed, and is in ${run.folder}: ${lastLine(outputs.excerpt(ref), 200)}`,
    );
    return { events: [succeeded(end) ? left({ branch: branchOf(run.id) }) : problem] };
  },

  report: ({ branch }) => (branch ? { label: 'Branch', text: branch, value: branch } : undefined),
});
