// What to do when the model fails: wait and ask again, switch to the fallback model, or end the run with the cause.
import * as z from 'zod';
import { message, notice } from '../../core/events.ts';
import {
  defineEvent,
  defineFeature,
  type Halt,
  type HookContext,
  type HookResult,
  pauseUntilReset,
  type Retry,
  stop,
} from '../../core/feature.ts';
import type { Failure } from '../../core/model.ts';
import { durationSchema, formatDuration, parseDuration } from '../../util/duration.ts';
import { brokenReplyAdvice, failureReason, TAKING_OVER } from './prompts.ts';

const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 60_000;
/** An outage is limited by time. Broken replies are limited by number, since each one is paid for. */
const MAX_BROKEN_REPLIES_IN_A_ROW = 8;

const settings = {
  retryTime: durationSchema
    .default('30m')
    .meta({ placeholder: 'TIME', description: 'how long to keep trying a failing provider' }),
  fallbackModel: z
    .string()
    .min(1)
    .optional()
    .meta({ placeholder: 'PROVIDER/NAME', description: 'the model to go on with when the first has failed' }),
};

const formatClockTime = (at: number): string => new Date(at).toTimeString().slice(0, 8);

const waiting = defineEvent(
  'retry/waiting',
  z.object({ ms: z.number(), until: z.number(), givesUpAt: z.number() }),
  ({ ms, until, givesUpAt }) =>
    `Trying again in ${formatDuration(ms)}, at ${formatClockTime(until)}, and until ${formatClockTime(givesUpAt)}.`,
);

/** The current streak of failures. */
type RetryState = {
  outages: number;
  brokenReplies: number;
  /** The run's elapsed time at the first failure of the outage. */
  outageStart?: number;
  /** How long to wait before the next request. */
  waitMs?: number;
};
type RetryContext = HookContext<RetryState, { retryTime: string; fallbackModel?: string }>;
type RetryResult = HookResult<Halt | Retry>;

const RETRY: Retry = { kind: 'retry' };

export const retry = defineFeature<RetryState, typeof settings>({
  name: 'retry',
  settings,
  events: [waiting],
  initial: { outages: 0, brokenReplies: 0 },

  reduce(own, event) {
    const isStep = 'purpose' in event && event.purpose === 'step';
    if (waiting.is(event)) return { ...own, waitMs: event.data.ms };
    if (isStep && event.type === 'model.asked') return { ...own, waitMs: undefined };
    if (isStep && event.type === 'model.failed') {
      if (event.failure.kind === 'overflow') return own;
      if (event.failure.kind === 'broken-reply') return { outages: 0, brokenReplies: own.brokenReplies + 1 };
      return { ...own, outages: own.outages + 1, outageStart: own.outageStart ?? event.elapsed };
    }
    const endsStreak =
      event.type === 'model.changed' || event.type === 'run.resumed' || (isStep && event.type === 'model.replied');
    return endsStreak ? { outages: 0, brokenReplies: 0 } : own;
  },

  async beforeModel({ own, host }) {
    if (own.waitMs) await host.wait(own.waitMs);
  },

  onModelFailure(context, failure) {
    if (failure.kind === 'overflow') return {}; // The same request would fail again. Compaction handles this.
    if (failure.kind === 'transient' || (failure.kind === 'out-of-credit' && failure.retryAfterMs))
      return retryAfterBackoff(context, failure);
    if (failure.kind !== 'broken-reply' || context.own.brokenReplies >= MAX_BROKEN_REPLIES_IN_A_ROW)
      return fallBackOrEnd(context, failure);
    return { events: [message('retry', brokenReplyAdvice(failure.flaw))], verdict: RETRY };
  },
});

function retryAfterBackoff(
  context: RetryContext,
  failure: Exclude<Failure, { kind: 'overflow' | 'broken-reply' }>,
): RetryResult {
  const { own, run } = context;
  const outageMs = run.elapsed - (own.outageStart ?? run.elapsed);
  const leftMs = parseDuration(context.settings.retryTime) - outageMs;
  const { retryAfterMs = 0 } = failure;
  if (leftMs <= 0) return fallBackOrEnd(context, failure);
  // A queue waits out a usage limit for all its tasks, which then use up neither their own time nor a worker.
  const queueWaits = run.terms?.queued && failure.kind === 'out-of-credit' && !context.settings.fallbackModel;
  if (retryAfterMs > (queueWaits ? Math.min(leftMs, MAX_WAIT_MS) : leftMs)) {
    const asked = `it asks for a wait of ${formatDuration(retryAfterMs)}, until ${formatClockTime(run.at + retryAfterMs)}`;
    return fallBackOrEnd(context, { ...failure, message: `${failure.message} (${asked})` });
  }
  const jitter = 0.5 + Math.random() / 2;
  const backoffMs = Math.min(FIRST_WAIT_MS * 2 ** (own.outages - 1), MAX_WAIT_MS) * jitter;
  const ms = Math.ceil(
    retryAfterMs ? Math.max(backoffMs, retryAfterMs + Math.random() * FIRST_WAIT_MS) : Math.min(backoffMs, leftMs),
  );
  return { events: [waiting({ ms, until: run.at + ms, givesUpAt: Math.round(run.at + leftMs) })], verdict: RETRY };
}

function fallBackOrEnd(
  { run, settings: { fallbackModel } }: RetryContext,
  failure: Exclude<Failure, { kind: 'overflow' }>,
): RetryResult {
  if (fallbackModel && run.model !== fallbackModel) {
    return {
      events: [
        notice(`${run.model} has failed; going on with the fallback model.`),
        { type: 'model.changed', model: fallbackModel },
        message('retry', TAKING_OVER),
      ],
      verdict: RETRY,
    };
  }
  const isTemporary =
    failure.kind === 'transient' || failure.kind === 'broken-reply' || failure.kind === 'out-of-credit';
  const reason = failureReason(failure, run.model);
  return { verdict: isTemporary ? pauseUntilReset(failure, reason) : stop(failure.kind, reason) };
}
