// Decides whether compacting is cheaper than going on: the tokens that later requests save, against the cache that is
// lost and the summary's own cost.
//
// Nobody knows how long a run will go on. So a compaction is made once the tokens that it removes have cost as much in
// cache reads as it costs itself. Those tokens have built up steadily, so on average they were sent in half the steps
// since the last compaction. For a context that grows steadily, no other interval is cheaper.
//
// The figures and the decision are stored in the event `context.compacted`, where masking is called `fold`.
import type { Prices } from '../../core/model.ts';

/** Outputs are masked in batches, even where there is no cache to lose. */
export const MIN_STEPS_BETWEEN = 5;
export const MIN_TOKENS_SAVED = 1000;

type Savings = {
  /** Tokens that each later request no longer holds. */
  saved: number;
  /** Tokens that were cached and must be written again, since something before them has changed. */
  rewritten: number;
};

export type CostFigures = {
  prices: Pick<Prices, 'cacheRead' | 'cacheWrite'>;
  isCacheCold: boolean;
  stepsSinceCompaction: number;
  stepsSinceSummary: number;
  fold: Savings;
  /** `cost` is that of the request for the summary, in the unit of `prices` times tokens. */
  summary: Savings & { cost: number };
};

type CompactionDecision = { choice: 'fold' | 'summary' | 'none'; foldGain: number; summaryGain: number };

export function decideCompaction(figures: CostFigures): CompactionDecision {
  const { prices, isCacheCold, stepsSinceCompaction, stepsSinceSummary, fold, summary } = figures;
  const writePremium = prices.cacheWrite - prices.cacheRead;
  // A warm cache must be rewritten in part. A cold one is written again anyway, except for the tokens that are removed.
  const cacheGain = ({ saved, rewritten }: Savings): number => (isCacheCold ? saved : -rewritten) * writePremium;
  const readCost = (tokens: number, steps: number): number => (tokens * prices.cacheRead * steps) / 2;

  // The tokens that only a summary can remove have built up since the last summary, and the rest since any compaction.
  const maskableCost = readCost(Math.min(fold.saved, summary.saved), stepsSinceCompaction);
  const unmaskableCost = readCost(Math.max(0, summary.saved - fold.saved), stepsSinceSummary);
  const foldGain = Math.round(readCost(fold.saved, stepsSinceCompaction) + cacheGain(fold));
  const summaryGain = Math.round(maskableCost + unmaskableCost + cacheGain(summary) - summary.cost);

  const isWorthwhile = (gain: number, { saved }: Savings): boolean =>
    gain > 0 && saved >= MIN_TOKENS_SAVED && stepsSinceCompaction >= MIN_STEPS_BETWEEN;
  const isMaskingWorthwhile = isWorthwhile(foldGain, fold);
  if (isWorthwhile(summaryGain, summary) && (summaryGain > foldGain || !isMaskingWorthwhile))
    return { choice: 'summary', foldGain, summaryGain };
  return { choice: isMaskingWorthwhile ? 'fold' : 'none', foldGain, summaryGain };
}
