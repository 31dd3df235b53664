// Compacts the context when that saves money, and whenever the context window requires it. The journal keeps
// everything.

import * as z from 'zod';
import type { MessageEntry } from '../../core/context.ts';
import { filesDropped } from '../../core/dropped-files.ts';
import { message, type NewEvent } from '../../core/events.ts';
import { defineFeature, deny, type HookResult, stop } from '../../core/feature.ts';
import { MIN_WINDOW_TOKENS } from '../../core/model.ts';
import { offersTool } from '../../core/services.ts';
import { defineTool } from '../../core/tool.ts';
import { clip, estimateTokens } from '../../util/text.ts';
import { compactIfCheaper, compactOnRequest, compactToMakeRoom } from './compact.ts';
import { type CompactionInput, measureContext } from './input.ts';
import * as prompts from './prompts.ts';
import { type CompactionState, factsCollected, initial, reduce, settings, usageReported } from './state.ts';
import { countEntryTokens } from './token-count.ts';

/** The share of the context window at which the context counts as full. */
const FULL_SHARE = 0.8;
/**
 * The share of the free tokens that may always be used. With much pinned text, `FULL_SHARE` leaves no room for a
 * result.
 */
const FULL_SHARE_OF_FREE = 0.6;
/** If the fixed parts take more of the context window than this, no room is left to work in. */
const MAX_FIXED_SHARE = 0.75;
const MAX_OVERFLOWS_IN_A_ROW = 5;
/** The model is told how full the context window is when it reaches these tenths. */
const USAGE_REPORT_TENTHS = [5, 7];

const compactTool = defineTool({
  name: 'compact',
  description: prompts.TOOL_DESCRIPTION,
  input: z.object({ summary: z.string().trim().min(1), keep: z.array(z.string().min(1)).optional() }),
  example: { summary: 'The parser is fixed and tested. Next: the printer, in src/print.ts.', keep: ['src/print.ts'] },
  readOnly: true,
  timeout: 5,
  run: (input) => ({ text: 'Compacted.', events: [{ type: 'compaction.requested', ...input }] }),
});

export const compaction = defineFeature<CompactionState, typeof settings>({
  name: 'compaction',
  tools: [compactTool],
  settings,
  events: [usageReported, factsCollected, filesDropped],
  initial,
  reduce,

  async beforeModel(context) {
    const { own } = context;
    const input = await measureContext(context);
    const { tokens, window, fixedTokens, freeTokens } = input;
    if (fixedTokens > window * MAX_FIXED_SHARE) return handleNoRoom(input);

    const fullTokens = Math.max(window * FULL_SHARE, fixedTokens + freeTokens * FULL_SHARE_OF_FREE);
    const targeted = withSizeTarget(input, fullTokens);
    if (own.requested) return { events: await compactOnRequest(targeted, own.requested) };
    if (own.isOverflowing) return { events: await compactToMakeRoom(targeted, 'the request was too large') };
    if (tokens >= fullTokens) return { events: await compactToMakeRoom(targeted, 'the window is nearly full') };
    const events = await compactIfCheaper(input);
    return { events: events.length ? events : reportUsage(input) };
  },

  async onModelFailure(context, failure) {
    const { own, run } = context;
    if (failure.kind !== 'overflow') return {};
    if (own.overflows >= MAX_OVERFLOWS_IN_A_ROW)
      return { verdict: stop('overflow', prompts.stillOverflows(failure.message)) };
    const { tokens, window } = await measureContext(context);
    // If the provider names no context window, it is taken to be a little smaller than this request. If it names the
    // one that was already known, only the estimate was too low, and there is no new limit to record.
    const guess = Math.floor(tokens * 0.95);
    const isPlausible = !failure.inBytes && tokens > own.maxAcceptedTokens && guess >= MIN_WINDOW_TOKENS;
    const realWindow = failure.window ?? (isPlausible ? Math.max(guess, own.maxAcceptedTokens) : window);
    const events: NewEvent[] = [];
    if (realWindow < window) events.push({ type: 'model.limited', model: run.model, window: realWindow });
    return { events, verdict: { kind: 'retry' } };
  },

  /** Models imitate their earlier calls, and so would write the placeholder of a masked argument into a file. */
  beforeTool(_, { input, readOnly }) {
    if (readOnly || !prompts.MASKED_ARGUMENT_PATTERN.test(JSON.stringify(input))) return {};
    return { verdict: deny(prompts.COPIED_A_MASK) };
  },
});

/** The target frees half of what can be freed, and half again for each further request that was still too large. */
function withSizeTarget(input: CompactionInput, fullTokens: number): CompactionInput {
  const { own, tokens, fixedTokens, scale, constraints } = input;
  const tooManyTokens = own.isOverflowing ? Math.min(fullTokens, tokens) : fullTokens;
  const target = fixedTokens + (tooManyTokens - fixedTokens) / 2 ** Math.max(1, own.overflows);
  const limit = own.isOverflowing ? target : fullTokens;
  return { ...input, constraints: { ...constraints, target: target / scale, limit: limit / scale } };
}

/**
 * Stops the run, since the fixed parts leave no room. The user cannot take back a message that is too long. So if they
 * resume after that stop, each long message after the task is replaced by its start and its ref.
 */
function handleNoRoom({ run, own, model, fixedParts, window, tokens, scale }: CompactionInput): HookResult {
  const userMessages = run.context.filter(
    (entry): entry is MessageEntry => entry.kind === 'message' && entry.from === 'user',
  );
  const longMessages = userMessages.slice(1).filter(({ text }) => estimateTokens(text) * scale > window * 0.1);
  if (!longMessages.length || !own.stoppedOnOverflow) {
    const reason = prompts.cannotFit(fixedParts, window, longMessages.length > 0);
    return { verdict: stop(run.requests ? 'overflow' : 'settings', reason) };
  }
  const folds = longMessages.map(({ ref, text }) => ({
    ref,
    text: `${clip(text, 300)}\n${prompts.middleLeftOut(ref)}`,
  }));
  const sizes = {
    before: Math.round(tokens),
    after: Math.round(tokens - countEntryTokens(longMessages, model) * scale),
    figures: { window, scale },
  };
  return {
    events: [{ type: 'context.compacted', why: 'a message does not fit', ...sizes, folds, drops: [], pinned: [] }],
  };
}

function reportUsage({ own, run, host, tokens, window }: CompactionInput): NewEvent[] {
  const tenths = Math.floor((10 * tokens) / window);
  const isDue = USAGE_REPORT_TENTHS.some((threshold) => tenths >= threshold && own.reportedTenths < threshold);
  if (run.steps === 0 || !isDue || !offersTool(host, compactTool.name)) return [];
  return [usageReported({ tenths }), message('compaction', prompts.usage(tokens, window))];
}
