// How many tokens a context takes: estimates, corrected by what the provider counted at the last step.
import type { Call, Entry } from '../../core/context.ts';
import { TOKENS_FOR_AN_IMAGE } from '../../core/request.ts';
import type { RunState } from '../../core/state.ts';
import { estimateTokens } from '../../util/text.ts';

/** What a provider's markup adds to each message and call. */
const FRAME = 5;

export const weighCall = ({ name, arguments: written, result }: Call): number =>
  2 * FRAME +
  estimateTokens(name) +
  estimateTokens(written) +
  estimateTokens(result?.text ?? '') +
  (result?.images?.length ?? 0) * TOKENS_FOR_AN_IMAGE;

function weighEntry(entry: Entry): number {
  if (entry.kind === 'message') return FRAME + estimateTokens(entry.text);
  const prose = entry.parts.reduce((sum, part) => sum + (part.type === 'call' ? 0 : estimateTokens(part.text)), FRAME);
  return entry.calls.reduce((sum, call) => sum + weighCall(call), prose);
}

export const weigh = (entries: readonly Entry[]): number => entries.reduce((sum, entry) => sum + weighEntry(entry), 0);

/** A run's prompt and tools are fixed together. */
const preambles = new WeakMap<RunState['tools'], number>();

export function weighPreamble({ system, tools }: Readonly<RunState>): number {
  const tokens = preambles.get(tools) ?? estimateTokens(system + JSON.stringify(tools));
  preambles.set(tools, tokens);
  return tokens;
}

/**
 * The provider's tokens for each estimated one. `counted` is the prompt of the last step, and the context before that
 * step has not changed since. The bounds keep a server that miscounts from misleading the run.
 */
export function scaleOf(run: Readonly<RunState>, counted: number): number {
  const sent = run.context.slice(
    0,
    run.context.findLastIndex(({ kind }) => kind === 'step'),
  );
  return Math.min(4, Math.max(0.6, counted / (weighPreamble(run) + weigh(sent))));
}
