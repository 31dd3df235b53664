// The events and state of undo: which files differ from the start, and whether the run was changing files when it
// stopped.

import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { type ChangeKind, changeKindOf, type GitLoss } from '../../core/snapshots.ts';
import { isDriversCommand, leavesFilesAlone, type RunState } from '../../core/state.ts';
import { pluralize } from '../../util/text.ts';

export const trackingStarted = defineEvent('changes/began', z.object({ isFollowed: z.boolean() }));
export const snapshotsLost = defineEvent(
  'changes/lost',
  z.object({ kept: z.number(), from: z.number(), to: z.number() }),
  ({ kept, from, to }) =>
    `The snapshots from step ${from} to ${to} are missing or damaged, so there is no going back to those steps.` +
    (kept ? '' : ' The work is judged against the files as they are now: look at what has become of the tests.'),
);
/** The turn has ended, and its background jobs go on. */
export const jobsKept = defineEvent('changes/jobs-kept', z.null());
export const rolledBack = defineEvent(
  'changes/rolled-back',
  z.object({ to: z.string(), files: z.number(), names: z.string() }),
  ({ to, files }) => `The user rolled ${pluralize(files, 'file')} back to ${to}.`,
);

/** What the run has done that a diff of the work does not show. Each such event replaces the last. */
const sideEffectsSchema = z.object({
  /** Files that were there before, and are ignored. */
  ignored: z.array(z.object({ path: z.string(), change: z.enum(['modified', 'deleted']) })),
  /** Files that were changed or deleted, and whose earlier content no snapshot has. */
  lost: z.array(z.string()),
  /** The full counts, since the lists are truncated. */
  counts: z.object({ ignored: z.number(), lost: z.number() }),
  git: z.array(z.custom<GitLoss>()),
});
export type SideEffects = z.infer<typeof sideEffectsSchema>;
export const sideEffectsFound = defineEvent('changes/side-effects', sideEffectsSchema);

export interface UndoState {
  /**
   * Whether snapshots track the files. Undefined until the first snapshot. False for a run of 0.1.0 whose workspace had
   * too many files, until it is resumed.
   */
  isFollowed?: boolean;
  sideEffects?: SideEffects;
  /** How many tool calls, child runs and commands that may change files the run has started. */
  actionCount: number;
  /**
   * Each file that differs from the start: how, and a digest of its starting content. A key is the path with "/" in
   * front, so that no file name can be a key such as `__proto__`.
   */
  changes: Record<string, { how: ChangeKind; was: string }>;
  /** The last step that may have changed files. */
  lastActionStep: number;
  /** The number of the last snapshot that the journal has. */
  lastReportedSnapshot: number;
  /** The ranges of steps whose snapshots were lost, each as [from, to) with `to` left out. */
  gaps?: [number, number][];
  /** The run has started something that may change files, and has not ended with a last snapshot since. */
  mayHaveUnsavedChanges?: boolean;
  /** Background jobs went on after the last turn. Cleared with `stoppedAt`. */
  hasKeptJobs?: boolean;
  /** The time of the last event. */
  lastEventAt: number;
  /** When the run last stopped. Cleared when the model is next asked. */
  stoppedAt?: number;
  /** The point to which the user has rolled the files back, in words for the model. Cleared with `stoppedAt`. */
  rolledBackTo?: string;
}

export const initial: UndoState = {
  changes: {},
  actionCount: 0,
  lastActionStep: 0,
  lastReportedSnapshot: 0,
  lastEventAt: 0,
};

/** Such a run may work beside another, so whatever changes meanwhile is not its work, and no rollback of it undoes that. */
export const isOnlyReading = (run: Readonly<RunState>): boolean =>
  run.usesModelLoop && !run.terms && leavesFilesAlone(run.settings);

export function reduce(own: UndoState, event: RunEvent, run: Readonly<RunState>): UndoState {
  if (trackingStarted.is(event)) own.isFollowed = event.data.isFollowed;
  if (jobsKept.is(event)) own.hasKeptJobs = true;
  if (sideEffectsFound.is(event)) own.sideEffects = event.data;
  if (snapshotsLost.is(event)) {
    const { kept, from, to } = event.data;
    own.lastReportedSnapshot = Math.max(0, kept - 1);
    own.gaps = [...(own.gaps ?? []), [from, to]];
  }
  if (rolledBack.is(event)) {
    own.rolledBackTo = `${event.data.to} (${event.data.names || 'none differed'})`;
    own.mayHaveUnsavedChanges = false;
    own.hasKeptJobs = undefined;
  }
  if (event.type === 'files.changed') {
    for (const { path, before, after } of event.files) {
      const key = `/${path}`;
      const was = own.changes[key]?.was ?? before;
      if (was === after) delete own.changes[key];
      else own.changes[key] = { was, how: changeKindOf({ path, before: was, after }) };
    }
    own.lastReportedSnapshot = event.snapshot;
  }
  const isActing =
    (event.type === 'tool.started' && !event.readOnly) ||
    event.type === 'child.started' ||
    event.type === 'step.started' ||
    isDriversCommand(event, run);
  if (isActing && !isOnlyReading(run)) {
    own.lastActionStep = run.snapshotStep;
    own.mayHaveUnsavedChanges = true;
  }
  // A subagent's work is merged by harness commands, which change files.
  const mayMerge = event.type === 'command.started' && Object.keys(run.children).length > 0;
  if (isActing || mayMerge) own.actionCount++;
  // If the disk was full or the workspace had moved, the run may have ended without a last snapshot, as after a kill.
  if (event.type === 'run.ended' && !['storage', 'moved'].includes(event.cause)) own.mayHaveUnsavedChanges = false;
  if (event.type === 'run.resumed') own.stoppedAt ??= own.lastEventAt;
  if (event.type === 'model.asked' || (isActing && !run.usesModelLoop)) {
    own.stoppedAt = undefined;
    own.hasKeptJobs = undefined;
    own.rolledBackTo = undefined;
  }
  own.lastEventAt = event.at;
  return own;
}
