// What a run remembers of its files: which differ from the start, and whether it was changing them when it last stopped.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { type ChangeKind, kindOf } from '../../core/snapshots.ts';
import type { RunState } from '../../core/state.ts';
import { lastStepOf } from '../../core/state.ts';
import { count } from '../../core/text.ts';

export const began = defineEvent('changes/began', z.object({ isFollowed: z.boolean() }));
export const lost = defineEvent(
  'changes/lost',
  z.object({ kept: z.number(), from: z.number(), to: z.number() }),
  ({ kept, from, to }) =>
    `The snapshots from step ${from} to ${to} are missing or damaged, so there is no going back to those steps.` +
    (kept ? '' : ' Protected files are protected as they are now: look at what has become of them.'),
);
export const rolledBack = defineEvent(
  'changes/rolled-back',
  z.object({ to: z.string(), files: z.number(), names: z.string() }),
  ({ to, files }) => `The user rolled ${count(files, 'file')} back to ${to}.`,
);

export interface Own {
  isFollowed?: boolean;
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

export const initial: Own = { changes: {}, actedAt: 0, reported: 0, lastAt: 0 };

export function reduce(own: Own, event: RunEvent, run: Readonly<RunState>): Own {
  if (began.is(event)) own.isFollowed = event.data.isFollowed;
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
    (event.type === 'command.started' && event.by === run.program);
  if (isActing) Object.assign(own, { actedAt: lastStepOf(run), isAtWork: true });
  // With the disk full there may have been no last snapshot, as after a kill.
  if (event.type === 'run.ended' && event.cause !== 'storage') own.isAtWork = false;
  if (event.type === 'run.resumed') own.stoppedAt ??= own.lastAt;
  if (event.type === 'model.asked' || (isActing && run.program))
    Object.assign(own, { stoppedAt: undefined, rolledBackTo: undefined });
  own.lastAt = event.at;
  return own;
}
