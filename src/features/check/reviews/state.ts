// The settings and state of `reviews`: what a reviewer is told, the verdicts on record, and the rounds that are used up.
import * as z from 'zod';
import { type CheckJudgement, type CheckRecord, checkFinished, workJudged } from '../../../checks/events.ts';
import type { RunEvent } from '../../../core/events.ts';
import { defineEvent, type HookContext } from '../../../core/feature.ts';
import { oneLine } from '../../../util/text.ts';

export const settings = {
  reviews: z.int().min(0).optional().meta({
    placeholder: 'N',
    description: 'have the whole diff reviewed after the check, and send the findings back up to N times',
  }),
  allowUnreviewed: z
    .boolean()
    .optional()
    .meta({ description: 'end as done, and marked unreviewed, if the reviewer replies with no verdict' }),
};

const verdictSchema = z.object({ verdict: z.enum(['accepted', 'rejected', 'undecided']), reason: z.string() });
export type DiffVerdict = z.infer<typeof verdictSchema>;

/** The verdict on one part of a diff. `key` is a digest of the request. */
export const partReviewed = defineEvent('reviews/part', verdictSchema.extend({ key: z.string() }));

/** `key` is a digest of the work and of what the user has asked for. */
const reviewSchema = verdictSchema.extend({ key: z.string(), parts: z.number() });
export type DiffReview = z.infer<typeof reviewSchema>;

export const diffReviewed = defineEvent('reviews/finished', reviewSchema, ({ verdict, reason }) => {
  if (verdict === 'accepted') return 'The reviewer accepted the work.';
  return `The reviewer ${verdict === 'rejected' ? 'rejected the work' : 'gave no verdict'}: ${oneLine(reason, 300)}`;
});

/** The findings have gone back to the author, which uses up a round. */
export const findingsSent = defineEvent('reviews/sent-back', z.null());

export interface ReviewsState {
  /** What the user has said after the task. */
  userMessages: string[];
  /** The last check, if it passed on the author's answer. */
  check?: CheckRecord;
  judgement?: CheckJudgement;
  /** The verdicts on the parts of the review that is under way, by their keys. */
  parts: Record<string, DiffVerdict>;
  last?: DiffReview;
  /** The author has had the findings of `last`. */
  isSentBack?: boolean;
  /** The rounds used since the user's last message. */
  rounds: number;
  /** All the reviews of the run. */
  count: number;
}

export type ReviewsContext = HookContext<
  ReviewsState,
  z.infer<z.ZodObject<typeof settings>> & { reviewModel?: string; fallbackModel?: string; retryTime: string }
>;

export const initial: ReviewsState = { userMessages: [], parts: {}, rounds: 0, count: 0 };

export function reduce(own: ReviewsState, event: RunEvent): ReviewsState {
  if (event.type === 'message' && event.from === 'user') {
    own.userMessages.push(event.text);
    own.rounds = 0;
  }
  if (checkFinished.is(event)) own.check = event.data.passed && !event.data.isFirst ? event.data : undefined;
  if (workJudged.is(event)) own.judgement = event.data;
  if (partReviewed.is(event)) own.parts[event.data.key] = { verdict: event.data.verdict, reason: event.data.reason };
  if (diffReviewed.is(event))
    Object.assign(own, { last: event.data, parts: {}, isSentBack: false, count: own.count + 1 });
  if (findingsSent.is(event)) Object.assign(own, { isSentBack: true, rounds: own.rounds + 1 });
  return own;
}
