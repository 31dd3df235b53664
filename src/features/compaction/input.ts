// Measures the context before a request. Every decision about compaction starts from these figures.
import type { Note } from '../../core/context.ts';
import type { Model } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { type RunState, windowOf } from '../../core/state.ts';
import { estimateTokens } from '../../util/text.ts';
import { collectFacts, type Facts, formatFacts } from './facts.ts';
import type { CompactionConstraints } from './proposals.ts';
import type { CompactionContext } from './state.ts';
import { countEntryTokens, countPreambleTokens, measureScale } from './token-count.ts';
import { findWorkingSet } from './working-set.ts';

/** Sizes are in the provider's tokens, except those in `constraints`, which are in estimated tokens. */
export interface CompactionInput extends CompactionContext {
  model: Omit<Model, 'ask'>;
  window: number;
  /** The size of the next request, if nothing is compacted. */
  tokens: number;
  /** The provider's tokens per estimated token. */
  scale: number;
  /** The parts of a request that no compaction may remove. */
  fixedParts: [name: string, tokens: number][];
  fixedTokens: number;
  /** What the fixed parts leave of the context window. */
  freeTokens: number;
  constraints: CompactionConstraints;
}

export async function measureContext(context: CompactionContext): Promise<CompactionInput> {
  const { run, own, host, settings } = context;
  const { catalog } = servicesOf(host);
  const model = await catalog.model();
  const window = windowOf(run, run.model, model.window);
  const scale = own.lastInputTokens ? measureScale(run, model, own.lastInputTokens) : own.scale;
  const tokens = (countPreambleTokens(run) + countEntryTokens(run.context, model)) * scale;

  const pinned = catalog.pinned();
  const fixedParts = estimateFixedParts(run, pinned).map(([name, size]): [string, number] => [name, size * scale]);
  const fixedTokens = fixedParts.reduce((sum, [, size]) => sum + size, 0);
  const freeTokens = window - fixedTokens;
  const { keepSteps } = settings;
  const constraints = {
    run,
    model,
    pinned,
    keepSteps,
    workingSet: findWorkingSet(run, { keepSteps, freeTokens: freeTokens / scale, rereadFiles: own.rereadFiles }),
    facts: () => formatFacts(factsSoFar(context), freeTokens),
    target: Infinity,
    limit: Infinity,
  };
  return { ...context, model, window, tokens, scale, fixedParts, fixedTokens, freeTokens, constraints };
}

export const factsSoFar = ({ own, run }: CompactionContext): Facts =>
  collectFacts(own.facts, run.context, own.summarisedAtStep + 1);

/** The names are shown to the user if the parts do not fit. Pinned text is named after the feature that pins it. */
function estimateFixedParts(run: Readonly<RunState>, pinned: readonly Note[]): [string, number][] {
  const userTexts = run.context.flatMap((entry) =>
    entry.kind === 'message' && entry.from === 'user' ? [entry.text] : [],
  );
  const parts = new Map([
    ['the task and your messages', estimateTokens(userTexts.join('\n'))],
    ['the system prompt and tools', countPreambleTokens(run)],
  ]);
  for (const { from, text } of pinned) parts.set(from, (parts.get(from) ?? 0) + estimateTokens(text));
  return [...parts];
}
