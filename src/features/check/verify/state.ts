// The settings and state of `verify`: the starting point, the last check's result, and what has been reviewed.
import * as z from 'zod';
import {
  baselineMeasured,
  type CheckBaseline,
  type CheckJudgement,
  type CheckRecord,
  type CheckStartingPoint,
  type ConcernReview,
  checkFinished,
  concernsReviewed,
  startingPointRecorded,
  workJudged,
} from '../../../checks/events.ts';
import { type RunEvent, userTextOf } from '../../../core/events.ts';
import { defineEvent, type HookContext } from '../../../core/feature.ts';
import { durationSchema } from '../../../util/duration.ts';
import { clip } from '../../../util/text.ts';

export const settings = {
  verify: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'CMD', description: 'the check that must pass for the run to be done' }),
  verifyTimeout: durationSchema
    .default('10m')
    .meta({ placeholder: 'TIME', description: 'how long the check may take' }),
  knownFailures: z.boolean().optional().meta({ description: 'let the tests that fail at the start go on failing' }),
  reviewModel: z.string().min(1).optional().meta({
    placeholder: 'PROVIDER/NAME',
    description: "the model that reviews changes to tests, and the diff under --reviews (default: the run's)",
  }),
};

/** The answer was sent back although the check passes. */
export const sentBack = defineEvent('verify/sent-back', z.enum(['no-work', 'ignored-files', 'rejected']), (why) =>
  why === 'no-work' ? 'The model has changed nothing, and is sent back once.' : undefined,
);

const MAX_PAUSES = 200;
const MAX_MESSAGES = 20;
const MAX_MESSAGE_CHARS = 4000;

export interface VerifyState {
  /** The value of --verify for which the first check has run. */
  command?: string;
  start?: CheckStartingPoint;
  baseline?: CheckBaseline;
  lastCheck?: CheckRecord;
  checkedAt?: number;
  /** Since the last check, the model has made a call that may have changed something. */
  hasActed: boolean;
  /** The judgement of the work at the last check that passed. */
  judgement?: CheckJudgement;
  /** The judgement still holds, so the check need not run again while no file changes. */
  isJudgementCurrent?: boolean;
  /** The settings that a judgement depends on, as JSON. A resume that changes them makes the judgement stale. */
  judgedSettings?: string;
  /** The last review. If it is undecided, `ref` identifies the approval that the user is asked for. */
  review?: ConcernReview & { ref: string };
  /** The digests of the concerns that have been accepted. */
  accepted: string[];
  /** How many versions of the work have been rejected since the user's last message. */
  rejections: number;
  /** How often the model has been sent back with the last rejection. */
  repeats: number;
  /** The reasons for which the model has been sent back once, and will not be again. */
  remindedOf: string[];
  /** The ids of the tests that have both failed and passed on the same files. */
  flaky: string[];
  /** What the user has said after the task. */
  userMessages: string[];
  /** The periods in which the run was stopped, as [from, to] in milliseconds. Changes made in them are the user's. */
  pauses: [number, number][];
  endedAt?: number;
}

export type VerifyContext = HookContext<
  VerifyState,
  z.infer<z.ZodObject<typeof settings>> & { unprotect?: string[]; permission?: string; worktree?: boolean }
>;

export const initial: VerifyState = {
  hasActed: false,
  accepted: [],
  rejections: 0,
  repeats: 0,
  remindedOf: [],
  flaky: [],
  userMessages: [],
  pauses: [],
};

export function reduce(own: VerifyState, event: RunEvent): VerifyState {
  applyCheckEvent(own, event);
  applyRunEvent(own, event);
  return own;
}

function applyCheckEvent(own: VerifyState, event: RunEvent): void {
  if (startingPointRecorded.is(event)) own.start = event.data;
  if (baselineMeasured.is(event)) own.baseline = event.data;
  if (checkFinished.is(event)) {
    own.lastCheck = event.data;
    own.checkedAt = event.at;
    own.hasActed = false;
    own.isJudgementCurrent = false;
    own.flaky = [...new Set([...own.flaky, ...(event.data.flaky ?? [])])];
    own.start ??= { at: event.at, generated: [] };
    if (event.data.isFirst) {
      own.command = event.data.command;
      own.judgement = undefined;
    }
  }
  if (workJudged.is(event)) {
    own.judgement = event.data;
    own.isJudgementCurrent = true;
  }
  if (concernsReviewed.is(event)) {
    const { verdict, concerns } = event.data;
    own.review = { ...event.data, ref: `review-${event.seq}` };
    own.repeats = 0;
    if (verdict === 'accepted') own.accepted.push(...concerns.map(({ digest }) => digest));
    if (verdict === 'rejected') own.rejections++;
  }
  if (sentBack.is(event)) {
    if (event.data === 'rejected') own.repeats++;
    else own.remindedOf.push(event.data);
  }
}

function applyRunEvent(own: VerifyState, event: RunEvent): void {
  if (event.type === 'tool.started' && !event.readOnly) own.hasActed = true;
  if (event.type === 'child.started' || event.type === 'step.started') own.hasActed = true;
  const userMessage = event.type === 'message' ? userTextOf(event) : undefined;
  if (userMessage !== undefined) {
    own.userMessages = [...own.userMessages, clip(userMessage, MAX_MESSAGE_CHARS)].slice(-MAX_MESSAGES);
    // The user may have asked for the very change that was rejected.
    own.review = undefined;
    own.rejections = 0;
    resetAttempts(own);
  }
  if (event.type === 'run.ended') {
    own.endedAt = event.at;
    if (event.cause !== 'approval') own.isJudgementCurrent = false;
    resetAttempts(own);
  }
  if (event.type === 'run.started' || event.type === 'run.resumed') {
    const judgedSettings = JSON.stringify([event.settings.unprotect, event.settings.knownFailures]);
    if (judgedSettings !== own.judgedSettings) own.isJudgementCurrent = false;
    own.judgedSettings = judgedSettings;
  }
  if (event.type === 'run.resumed') {
    if (own.endedAt) {
      const pause: [number, number] = [own.endedAt, event.at];
      own.pauses = [...own.pauses, pause].slice(-MAX_PAUSES);
    }
    own.endedAt = undefined;
    if (event.settings.verify !== own.command) {
      own.lastCheck = undefined;
      own.judgement = undefined;
      own.isJudgementCurrent = false;
    }
  }
}

/** After a message from the user or a stop, the model gets all its attempts again. */
function resetAttempts(own: VerifyState): void {
  if (!own.lastCheck) return;
  own.lastCheck = { ...own.lastCheck, idleFinishes: 0 };
  own.repeats = 0;
}

/** The concerns of the last judgement that nobody has accepted. */
export const openConcerns = ({ judgement, accepted }: Readonly<VerifyState>): CheckJudgement['concerns'] =>
  judgement?.concerns.filter(({ digest }) => !accepted.includes(digest)) ?? [];
