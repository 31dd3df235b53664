// When compacting pays: the tokens that later requests save, against the cache that is lost and the summary's own cost.
//
// Nobody knows how long a run will go on. So a compaction is made once the tokens that it removes have cost as much in
// reads as it costs itself. They have piled up steadily, so on average they were carried for half the steps since the
// last one. For a context that grows steadily, no other interval is cheaper.
import type { Prices } from '../../core/model.ts';

/** Folds come in batches, even where there is no cache to lose. */
export const FEWEST_STEPS_BETWEEN = 5;
export const FEWEST_TOKENS_SAVED = 1000;

export type Option = {
  /** Tokens that each later request is spared. */
  saved: number;
  /** Tokens that were cached and must be written again, since something before them has changed. */
  rewritten: number;
};

export type Figures = {
  prices: Pick<Prices, 'cacheRead' | 'cacheWrite'>;
  isCacheCold: boolean;
  stepsSinceCompaction: number;
  stepsSinceSummary: number;
  fold: Option;
  /** `cost` is that of the request for it, in the unit of `prices` times tokens. */
  summary: Option & { cost: number };
};

export type Decision = { choice: 'fold' | 'summary' | 'none'; foldGain: number; summaryGain: number };

export function decide({
  prices,
  isCacheCold,
  stepsSinceCompaction,
  stepsSinceSummary,
  fold,
  summary,
}: Figures): Decision {
  const premium = prices.cacheWrite - prices.cacheRead;
  // A cold cache is written again anyway, and what is removed first need not be.
  const atOnce = ({ saved, rewritten }: Option): number => (isCacheCold ? saved : -rewritten) * premium;
  const carried = (tokens: number, steps: number): number => (tokens * prices.cacheRead * steps) / 2;

  const foldable = carried(Math.min(fold.saved, summary.saved), stepsSinceCompaction);
  const beyondFolding = carried(Math.max(0, summary.saved - fold.saved), stepsSinceSummary);
  const foldGain = Math.round(carried(fold.saved, stepsSinceCompaction) + atOnce(fold));
  const summaryGain = Math.round(foldable + beyondFolding + atOnce(summary) - summary.cost);

  const pays = (gain: number, { saved }: Option): boolean =>
    gain > 0 && saved >= FEWEST_TOKENS_SAVED && stepsSinceCompaction >= FEWEST_STEPS_BETWEEN;
  const isSummaryBest = pays(summaryGain, summary) && (summaryGain > foldGain || !pays(foldGain, fold));
  return { choice: isSummaryBest ? 'summary' : pays(foldGain, fold) ? 'fold' : 'none', foldGain, summaryGain };
}
