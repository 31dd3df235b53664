// Gets a verdict on one request, and treats a failing provider as a step does: it waits, falls back, or ends the run.
import { parseVerdict } from '../../../checks/judge/review.ts';
import { notice } from '../../../core/events.ts';
import { type Halt, pause, stop } from '../../../core/feature.ts';
import { type Failure, textOf } from '../../../core/model.ts';
import { servicesOf } from '../../../core/services.ts';
import { formatDuration, parseDuration } from '../../../util/duration.ts';
import * as prompts from './prompts.ts';
import type { DiffVerdict, ReviewsContext } from './state.ts';

/** Replies without a verdict are limited by number, since each is paid for. An outage is limited by time. */
const MAX_UNUSABLE_REPLIES = 3;
const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 60_000;

/** The request does not fit the reviewer's window. */
export const TOO_LARGE = 'too-large';

export async function askForVerdict(
  request: string,
  context: ReviewsContext,
): Promise<DiffVerdict | Halt | typeof TOO_LARGE> {
  const { reviewModel = context.run.model, fallbackModel = reviewModel } = context.settings;
  let model = reviewModel;
  let result = await askWithRetries(request, model, context);
  if ('kind' in result && result.kind !== 'overflow' && fallbackModel !== model) {
    model = fallbackModel;
    result = await askWithRetries(request, model, context);
  }
  if (!('kind' in result)) return result;
  if (result.kind === 'overflow') return TOO_LARGE;

  const reason = prompts.cannotAsk(model, result.message);
  if (result.kind === 'refused' || result.kind === 'wrong-request') return stop(result.kind, reason);
  const waitMs = statedWaitOf(result);
  return { ...pause(result.kind, reason), ...(waitMs && { resetsAt: Math.ceil(Date.now() + waitMs) }) };
}

/** How long the provider has asked to be left alone, or 0. */
const statedWaitOf = (failure: Failure): number => ('retryAfterMs' in failure && failure.retryAfterMs) || 0;

async function askWithRetries(
  request: string,
  model: string,
  { host, settings }: ReviewsContext,
): Promise<DiffVerdict | Failure> {
  const givesUpAt = performance.now() + parseDuration(settings.retryTime);
  let unusableReplies = 0;
  for (let outages = 0; ; ) {
    const text = servicesOf(host).storage.mask(unusableReplies ? `${request}\n${prompts.REMINDER}` : request);
    const prompt = { system: prompts.SYSTEM, tools: [], messages: [{ role: 'user' as const, text }] };
    const reply = await host.ask('review', prompt, model);
    if ('parts' in reply) {
      const verdict = parseVerdict(textOf(reply.parts));
      if (verdict.verdict !== 'undecided' || ++unusableReplies >= MAX_UNUSABLE_REPLIES) return verdict;
      continue;
    }
    const { failure } = reply;
    if (failure.kind === 'broken-reply' && ++unusableReplies < MAX_UNUSABLE_REPLIES) continue;
    if (failure.kind !== 'transient' && !statedWaitOf(failure)) return failure;

    const waitMs = Math.max(Math.min(FIRST_WAIT_MS * 2 ** outages++, MAX_WAIT_MS), statedWaitOf(failure));
    if (performance.now() + waitMs > givesUpAt) return failure;
    await host.record(notice(`Asking the reviewer again in ${formatDuration(waitMs)}.`));
    await host.wait(waitMs);
  }
}
