// What a project's run records.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';
import { count, listed as joined, oneLine } from '../../util/text.ts';
import { mark } from '../../workspace/git/repository.ts';
import type { Item, List } from './list.ts';

export const idsOf = (all: { id: string }[], most: number): string =>
  joined(
    all.map(({ id }) => id),
    most,
  );

const key = z.string();
const items = z.custom<Item[]>();
const attempt = z.object({
  key,
  id: z.string(),
  task: z.string(),
  /** Nothing is built: the list says that the feature passes, and that is checked. */
  isClaim: z.boolean().optional(),
  worktree: z.object({ folder: z.string(), base: z.string(), version: z.number() }).optional(),
});
const work = z.object({
  summary: z.string(),
  proposals: items,
  /** The feature's check as the builder has corrected it, and a reviewer accepted it. */
  check: z.string().optional(),
});
const verdict = z.object({
  /** Absent if it passes. */
  why: z.string().optional(),
  /** It was not the attempt's fault. */
  isExcused: z.boolean().optional(),
  /** The cause, if no other attempt would fare better. */
  fatal: z.string().optional(),
  /** An earlier feature that failed with it. */
  broke: z.string().optional(),
  accepted: items.optional(),
});
export type Verdict = z.infer<typeof verdict>;
export type Attempt = z.infer<typeof attempt> & { work?: z.infer<typeof work>; verdict?: Verdict };

export const listed = defineEvent(
  'project/listed',
  z.object({ list: z.custom<List>(), by: z.enum(['model', 'user']) }),
  ({ list, by }) =>
    `The list, as ${by === 'user' ? 'you have' : 'the model has'} written it, has ${count(list.items.length, 'feature')}.`,
);
const guard = z.object({
  files: z.array(z.string()),
  entries: z.array(z.object({ file: z.string(), keys: z.array(z.string()) })),
});
export type Guard = z.infer<typeof guard>;
export const guarded = defineEvent('project/guarded', z.record(z.string(), guard));
export const noted = defineEvent('project/noted', z.string());
export const tookUp = defineEvent('project/took-up', z.null());
export const began = defineEvent('project/began', attempt);
export const entered = defineEvent('project/entered', z.object({ key, mark }));
export const built = defineEvent('project/built', z.object({ key, work }));
export const judged = defineEvent(
  'project/judged',
  z.object({ key, id: z.string(), verdict }),
  ({ id, verdict: { why, accepted = [] } }) => {
    const proposed = accepted.length ? ` Proposed, and added: ${idsOf(accepted, 5)}.` : '';
    return why ? oneLine(`${id}: ${why}`, 240) : `${id} passes.${proposed}`;
  },
);
export const left = defineEvent('project/left', z.object({ key, aside: z.string().optional() }), ({ aside }) =>
  aside ? `Its work is set aside on ${aside}.` : undefined,
);
export const rechecked = defineEvent(
  'project/rechecked',
  z.object({ isFull: z.boolean(), failed: z.array(z.object({ id: z.string(), why: z.string() })) }),
  ({ failed }) => (failed.length ? `No longer passing: ${idsOf(failed, 10)}` : undefined),
);

export const EVENTS = [listed, guarded, noted, tookUp, began, entered, built, judged, left, rechecked];
