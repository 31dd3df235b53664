// Keeps the context small where that is cheaper, and within the window whatever it costs. The journal keeps everything.

import * as z from 'zod';
import type { MessageEntry } from '../../core/context.ts';
import { message, type NewEvent } from '../../core/events.ts';
import { defineFeature, deny, type HookResult, stop } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { windowOf } from '../../core/state.ts';
import { defineTool } from '../../core/tool.ts';
import { clip, estimateTokens } from '../../util/text.ts';
import { asRequested, type Situation, toMakeRoom, whereItPays } from './compact.ts';
import { fixedParts } from './options.ts';
import * as prompts from './prompts.ts';
import { type CompactionContext, type CompactionState, initial, reduce, settings, toldUsage } from './state.ts';
import { scaleOf, weigh, weighPreamble } from './token-count.ts';

/** Shares of the window. */
const TELL_FROM = 0.5;
const FULL = 0.8;
/** Where pinned text takes over half the window, 80% would leave no room for a result. */
const FULL_OF_THE_REST = 0.6;
const MOST_FIXED = 0.75;
const MOST_OVERFLOWS = 5;
/** No model has a window below this, so a guess that says so is wrong. */
const SMALLEST_GUESS = 4000;

const compact = defineTool({
  name: 'compact',
  description: prompts.TOOL,
  input: z.object({ summary: z.string().trim().min(1), keep: z.array(z.string().min(1)).optional() }),
  example: { summary: 'The parser is fixed and tested. Next: the printer, in src/print.ts.', keep: ['src/print.ts'] },
  readOnly: true,
  timeout: 5,
  run: (input) => ({ text: 'Compacted.', events: [{ type: 'compaction.requested', ...input }] }),
});

export const compaction = defineFeature<CompactionState, typeof settings>({
  name: 'compaction',
  tools: [compact],
  settings,
  events: [toldUsage],
  initial,
  reduce,

  async beforeModel(context) {
    const { own } = context;
    const situation = await situationOf(context);
    const { tokens, window, scale, ground, floor } = situation;
    if (floor > window * MOST_FIXED) return withoutRoom(situation);

    const full = Math.max(window * FULL, floor + (window - floor) * FULL_OF_THE_REST);
    // Free half of what can be freed; and half again for each request that has still been too large.
    const room = (Math.min(full, own.isOverflowing ? tokens : Infinity) - floor) / 2 ** Math.max(1, own.overflows);
    const limit = own.isOverflowing ? floor + room : full;
    const pressed = { ...situation, ground: { ...ground, target: (floor + room) / scale, limit: limit / scale } };
    if (own.requested) return { events: await asRequested(pressed, own.requested) };
    if (own.isOverflowing) return { events: await toMakeRoom(pressed, 'the request was too large') };
    if (tokens >= full) return { events: await toMakeRoom(pressed, 'the window is nearly full') };
    const events = await whereItPays(situation);
    return { events: events.length ? events : usageNote(situation) };
  },

  async onModelFailure(context, failure) {
    if (failure.kind !== 'overflow') return {};
    if (context.own.overflows >= MOST_OVERFLOWS)
      return { verdict: stop('overflow', prompts.stillOverflows(failure.message)) };
    const { tokens, window } = await situationOf(context);
    // A provider that names the window that was known has only shown the estimate to be low.
    const guess = Math.floor(tokens * 0.95);
    const isPlausible = !failure.inBytes && tokens > context.own.largestAccepted && guess >= SMALLEST_GUESS;
    const real = failure.window ?? (isPlausible ? Math.max(guess, context.own.largestAccepted) : window);
    const events: NewEvent[] = real < window ? [{ type: 'model.limited', model: context.run.model, window: real }] : [];
    return { events, verdict: { kind: 'retry' } };
  },

  /** Models imitate their earlier calls, and would write the mark into a file. */
  beforeTool: (_, { input, readOnly }) =>
    !readOnly && prompts.FOLDED_ARGUMENT.test(JSON.stringify(input)) ? { verdict: deny(prompts.COPIED_A_FOLD) } : {},
});

async function situationOf(context: CompactionContext): Promise<Situation> {
  const { run, own, host } = context;
  const model = await servicesOf(host).catalog.model();
  const scale = own.counted ? scaleOf(run, own.counted) : own.scale;
  const tokens = (weighPreamble(run) + weigh(run.context)) * scale;
  const ground = {
    run,
    pinned: servicesOf(host).catalog.pinned(),
    keep: context.settings.keepSteps,
    target: Infinity,
    limit: Infinity,
  };
  const fixed = fixedParts(run, ground.pinned).map(([name, size]): [string, number] => [name, size * scale]);
  const floor = fixed.reduce((sum, [, size]) => sum + size, 0);
  const window = windowOf(run, run.model, model.window);
  return { ...context, model, scale, tokens, ground, fixed, floor, window, free: window - floor };
}

/** A message cannot be taken back. So once the user has been told, and resumes all the same, long ones make way for their ref. */
function withoutRoom({ run, own, fixed, window, tokens, scale }: Situation): HookResult {
  const later = run.context
    .filter((entry) => entry.kind === 'message' && entry.from === 'user')
    .slice(1) as MessageEntry[];
  const long = later.filter(({ text }) => estimateTokens(text) * scale > window * 0.1);
  if (!long.length || !own.hadNoRoom) {
    return { verdict: stop(run.requests ? 'overflow' : 'settings', prompts.cannotFit(fixed, window, long.length > 0)) };
  }
  const folds = long.map(({ ref, text }) => ({ ref, text: `${clip(text, 300)}\n${prompts.leftOut(ref)}` }));
  const sizes = {
    before: Math.round(tokens),
    after: Math.round(tokens - weigh(long) * scale),
    figures: { window, scale },
  };
  return {
    events: [{ type: 'context.compacted', why: 'a message does not fit', ...sizes, folds, drops: [], pinned: [] }],
  };
}

/** At half the window, and once more shortly before it is full. */
function usageNote({ own, run, tokens, window }: Situation): NewEvent[] {
  const tenths = Math.floor((10 * tokens) / window);
  const isNews =
    run.steps > 0 && tokens >= window * TELL_FROM && (own.toldTenths < 5 || (tenths >= 7 && own.toldTenths < 7));
  return isNews ? [toldUsage({ tenths }), message('compaction', prompts.usage(tokens, window))] : [];
}
