// What to do when the model fails: wait and ask again, turn to the fallback model, or end the run with the cause.
import * as z from 'zod';
import { message, notice } from '../../core/events.ts';
import {
  defineEvent,
  defineFeature,
  type Halt,
  type HookContext,
  type HookResult,
  pause,
  type Retry,
  stop,
} from '../../core/feature.ts';
import type { Failure } from '../../core/model.ts';
import { duration, formatDuration, milliseconds } from '../../util/duration.ts';
import { adviceFor, reasonFor, TAKING_OVER } from './prompts.ts';

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;
/** Each is paid for, so broken replies are bounded by number where outages are bounded by time. */
const MOST_BROKEN_IN_A_ROW = 8;

const settings = {
  retryTime: duration
    .default('30m')
    .meta({ placeholder: 'TIME', description: 'how long to keep trying a failing provider' }),
  fallbackModel: z
    .string()
    .min(1)
    .optional()
    .meta({ placeholder: 'PROVIDER/NAME', description: 'the model to go on with when the first has failed' }),
};

const clock = (at: number): string => new Date(at).toTimeString().slice(0, 8);

const waiting = defineEvent(
  'retry/waiting',
  z.object({ ms: z.number(), until: z.number(), givesUpAt: z.number() }),
  ({ ms, until, givesUpAt }) =>
    `Trying again in ${formatDuration(ms)}, at ${clock(until)}, and until ${clock(givesUpAt)}.`,
);

/** The present streak of failures. `since` is in running time. */
type RetryState = { outages: number; broken: number; since?: number; waitMs?: number };
type RetryContext = HookContext<RetryState, { retryTime: string; fallbackModel?: string }>;
type Answer = HookResult<Halt | Retry>;

const RETRY: Retry = { kind: 'retry' };

export const retry = defineFeature<RetryState, typeof settings>({
  name: 'retry',
  settings,
  events: [waiting],
  initial: { outages: 0, broken: 0 },

  reduce(own, event) {
    const isStep = 'purpose' in event && event.purpose === 'step';
    if (waiting.is(event)) return { ...own, waitMs: event.data.ms };
    if (isStep && event.type === 'model.asked') return { ...own, waitMs: undefined };
    if (isStep && event.type === 'model.failed') {
      if (event.failure.kind === 'overflow') return own;
      if (event.failure.kind === 'broken-reply') return { outages: 0, broken: own.broken + 1 };
      return { ...own, outages: own.outages + 1, since: own.since ?? event.elapsed };
    }
    const isOver =
      event.type === 'model.changed' || event.type === 'run.resumed' || (isStep && event.type === 'model.replied');
    return isOver ? { outages: 0, broken: 0 } : own;
  },

  async beforeModel({ own, host }) {
    if (own.waitMs) await host.wait(own.waitMs);
  },

  onModelFailure(context, failure) {
    if (failure.kind === 'overflow') return {}; // Asking the same again cannot help.
    if (failure.kind === 'transient') return waitOut(context, failure);
    if (failure.kind !== 'broken-reply' || context.own.broken >= MOST_BROKEN_IN_A_ROW) return giveUp(context, failure);
    return { events: [message('retry', adviceFor(failure.flaw))], verdict: RETRY };
  },
});

function waitOut(context: RetryContext, failure: Failure & { kind: 'transient' }): Answer {
  const { own, run } = context;
  const left = milliseconds(context.settings.retryTime) - (run.elapsed - (own.since ?? run.elapsed));
  const { retryAfterMs = 0 } = failure;
  if (left <= 0) return giveUp(context, failure);
  if (retryAfterMs > left) {
    const asked = `it asks for a wait of ${formatDuration(retryAfterMs)}, until ${clock(run.at + retryAfterMs)}`;
    return giveUp(context, { ...failure, message: `${failure.message} (${asked})` });
  }
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** (own.outages - 1), LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
  const ms = Math.ceil(
    retryAfterMs ? Math.max(backoff, retryAfterMs + Math.random() * FIRST_WAIT_MS) : Math.min(backoff, left),
  );
  return { events: [waiting({ ms, until: run.at + ms, givesUpAt: Math.round(run.at + left) })], verdict: RETRY };
}

function giveUp(
  { run, settings: { fallbackModel } }: RetryContext,
  failure: Exclude<Failure, { kind: 'overflow' }>,
): Answer {
  if (fallbackModel && run.model !== fallbackModel) {
    const events = [notice(`${run.model} has failed; going on with the fallback model.`)];
    return {
      events: [...events, { type: 'model.changed', model: fallbackModel }, message('retry', TAKING_OVER)],
      verdict: RETRY,
    };
  }
  const mayPass = failure.kind === 'transient' || failure.kind === 'broken-reply' || failure.kind === 'out-of-credit';
  return { verdict: (mayPass ? pause : stop)(failure.kind, reasonFor(failure, run.model)) };
}
