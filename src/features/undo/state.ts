// What a run remembers of its files: which differ from the start, and whether it was changing them when it last stopped.

import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { type ChangeKind, type GitLoss, kindOf } from '../../core/snapshots.ts';
import type { RunState } from '../../core/state.ts';
import { isDriversCommand } from '../../core/state.ts';
import { count } from '../../util/text.ts';

export const began = defineEvent('changes/began', z.object({ isFollowed: z.boolean() }));
export const lost = defineEvent(
  'changes/lost',
  z.object({ kept: z.number(), from: z.number(), to: z.number() }),
  ({ kept, from, to }) =>
    `The snapshots from step ${from} to ${to} are missing or damaged, so there is no going back to those steps.` +
    (kept ? '' : ' The work is judged against the files as they are now: look at what has become of the tests.'),
);
export const rolledBack = defineEvent(
  'changes/rolled-back',
  z.object({ to: z.string(), files: z.number(), names: z.string() }),
  ({ to, files }) => `The user rolled ${count(files, 'file')} back to ${to}.`,
);

/** What the run has done that a diff of the work does not show. Each such event replaces the last. */
const sideEffects = z.object({
  /** Files that were there before, and are ignored. */
  ignored: z.array(z.object({ path: z.string(), change: z.enum(['modified', 'deleted']) })),
  /** Changed or deleted, although their content was not kept. */
  lost: z.array(z.string()),
  /** How many there are of each, since the lists are cut. */
  counts: z.object({ ignored: z.number(), lost: z.number() }),
  git: z.array(z.custom<GitLoss>()),
});
export type SideEffects = z.infer<typeof sideEffects>;
export const hadSideEffects = defineEvent('changes/side-effects', sideEffects);

export interface UndoState {
  /** False for a run of 0.1.0 whose workspace had too many files, until it is resumed. */
  isFollowed?: boolean;
  sideEffects?: SideEffects;
  /** Counts what the run has begun that may change files. */
  actions: number;
  /** Each file that differs from the start: how, and a digest of what it was. */
  changes: Record<string, { how: ChangeKind; was: string }>;
  /** The last step that may have changed files. */
  actedAt: number;
  /** The number of the last snapshot that the journal has. */
  reported: number;
  /** The steps whose snapshots were lost: from the first, and before the second. */
  gaps?: [number, number][];
  isAtWork?: boolean;
  lastAt: number;
  /** Until the model is next asked: when the run last stopped, and where the user has taken the files since. */
  stoppedAt?: number;
  rolledBackTo?: string;
}

export const initial: UndoState = { changes: {}, actions: 0, actedAt: 0, reported: 0, lastAt: 0 };

export function reduce(own: UndoState, event: RunEvent, run: Readonly<RunState>): UndoState {
  if (began.is(event)) own.isFollowed = event.data.isFollowed;
  if (hadSideEffects.is(event)) own.sideEffects = event.data;
  if (lost.is(event)) {
    const { kept, from, to } = event.data;
    Object.assign(own, { reported: Math.max(0, kept - 1), gaps: [...(own.gaps ?? []), [from, to]] });
  }
  if (rolledBack.is(event))
    Object.assign(own, {
      rolledBackTo: `${event.data.to} (${event.data.names || 'none differed'})`,
      isAtWork: false,
    });
  for (const { path, before, after } of event.type === 'files.changed' ? event.files : []) {
    const was = own.changes[`/${path}`]?.was ?? before;
    if (was === after) delete own.changes[`/${path}`];
    else own.changes[`/${path}`] = { was, how: kindOf({ path, before: was, after }) };
  }
  if (event.type === 'files.changed') own.reported = event.snapshot;
  const isActing =
    (event.type === 'tool.started' && !event.readOnly) ||
    event.type === 'child.started' ||
    isDriversCommand(event, run);
  if (isActing) Object.assign(own, { actedAt: run.snapshotStep, isAtWork: true });
  // A helper's work is merged by commands of the harness's own.
  const mayMerge = event.type === 'command.started' && Object.keys(run.children).length > 0;
  if (isActing || mayMerge) own.actions++;
  // With the disk full, or the workspace moved, there may have been no last snapshot, as after a kill.
  if (event.type === 'run.ended' && !['storage', 'moved'].includes(event.cause)) own.isAtWork = false;
  if (event.type === 'run.resumed') own.stoppedAt ??= own.lastAt;
  if (event.type === 'model.asked' || (isActing && !run.usesModelLoop))
    Object.assign(own, { stoppedAt: undefined, rolledBackTo: undefined });
  own.lastAt = event.at;
  return own;
}
