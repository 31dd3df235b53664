// How many tokens a context takes: estimates, and the scale that corrects them by the provider's count at the last
// step.
import type { Call, ContextEntry, StepEntry } from '../../core/context.ts';
import type { Model } from '../../core/model.ts';
import { TOKENS_FOR_AN_IMAGE } from '../../core/request.ts';
import type { RunState } from '../../core/state.ts';
import { clip, estimateTokens } from '../../util/text.ts';

/** What a provider's markup adds to each message, call and result. */
const MARKUP_TOKENS = 5;
/** These bounds keep a server that miscounts from misleading the run. */
const MIN_SCALE = 0.6;
const MAX_SCALE = 4;

export const countCallTokens = ({ name, arguments: args, result }: Call): number =>
  2 * MARKUP_TOKENS +
  estimateTokens(name) +
  estimateTokens(args) +
  estimateTokens(result?.text ?? '') +
  (result?.images?.length ?? 0) * TOKENS_FOR_AN_IMAGE;

/** The model that the context is sent to. It gets only its own reasoning, and perhaps not all of that. */
export type ContextReader = Pick<Model, 'id' | 'bindsReasoningToHistory'>;

export function countReasoningTokens(steps: readonly StepEntry[], reader: ContextReader): number {
  let tokens = 0;
  for (const { model, isRebased, parts } of steps) {
    if (model !== reader.id || (isRebased && reader.bindsReasoningToHistory)) continue;
    for (const part of parts) if (part.type === 'reasoning') tokens += estimateTokens(part.text);
  }
  return tokens;
}

export function countEntryTokens(entries: readonly ContextEntry[], reader: ContextReader): number {
  let tokens = 0;
  for (const entry of entries) {
    tokens += MARKUP_TOKENS;
    if (entry.kind === 'message') {
      tokens += estimateTokens(entry.text) + (entry.images?.length ?? 0) * TOKENS_FOR_AN_IMAGE;
      continue;
    }
    for (const part of entry.parts) if (part.type === 'text') tokens += estimateTokens(part.text);
    tokens += countReasoningTokens([entry], reader);
    for (const call of entry.calls) tokens += countCallTokens(call);
  }
  return tokens;
}

/** A run's system prompt and tools are set together, so the tools alone serve as the key. */
const preambleTokens = new WeakMap<RunState['tools'], number>();

/** The preamble is the system prompt and the tools' definitions. */
export function countPreambleTokens({ system, tools }: Readonly<RunState>): number {
  const tokens = preambleTokens.get(tools) ?? estimateTokens(system + JSON.stringify(tools));
  preambleTokens.set(tools, tokens);
  return tokens;
}

/**
 * The provider's tokens per estimated token. `lastInputTokens` is the provider's count for the request of the last
 * step, so the context before that step must not have changed since.
 */
export function measureScale(run: Readonly<RunState>, reader: ContextReader, lastInputTokens: number): number {
  const lastStepIndex = run.context.findLastIndex(({ kind }) => kind === 'step');
  const estimate = countPreambleTokens(run) + countEntryTokens(run.context.slice(0, lastStepIndex), reader);
  return Math.min(MAX_SCALE, Math.max(MIN_SCALE, lastInputTokens / estimate));
}

export function clipToTokens(text: string, maxTokens: number): string {
  const estimate = estimateTokens(text);
  return estimate <= maxTokens ? text : clip(text, Math.floor((text.length * maxTokens) / estimate));
}
