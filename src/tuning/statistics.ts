// Confidence intervals and significance tests for pass rates.

/** The significance level. */
export const ALPHA = 0.05;
const Z_95 = 1.96;
/** Added to each arm's count in the sequential test, so that its first predictions stay close to a fair coin. */
const PSEUDO_COUNT = 5;

export const sum = (values: number[]): number => values.reduce((total, each) => total + each, 0);
export const mean = (values: number[]): number => (values.length ? sum(values) / values.length : 0);

/** Wilson's 95% interval for a rate among `size` independent samples. */
export function wilsonInterval(rate: number, size: number): [number, number] {
  if (!size) return [0, 1];
  const shrink = 1 + Z_95 ** 2 / size;
  const middle = (rate + Z_95 ** 2 / (2 * size)) / shrink;
  const half = (Z_95 * Math.sqrt((rate * (1 - rate)) / size + Z_95 ** 2 / (4 * size ** 2))) / shrink;
  return [Math.max(0, middle - half), Math.min(1, middle + half)];
}

/**
 * The exact, one-sided, paired permutation test. `gains` are whole numbers, one for each pair. Returns the chance of a
 * total this large if each gain were as likely to have had the opposite sign.
 */
export function permutationPValue(gains: number[]): number {
  // chances[n] is the probability that the gains which come out positive add up to n.
  let chances = [1];
  for (const size of gains.map(Math.abs).filter(Boolean)) {
    const before = chances;
    chances = Array.from({ length: before.length + size }, (_, n) => ((before[n] ?? 0) + (before[n - size] ?? 0)) / 2);
  }
  return Math.min(1, sum(chances.slice(sum(gains.filter((gain) => gain > 0)))));
}

/**
 * The significance threshold of the nth candidate, from 1. However many are tested, the thresholds sum to under
 * `ALPHA`.
 */
export const significanceThreshold = (n: number): number => ALPHA / (n * (n + 1));

/**
 * A sequential test (an e-value) of whether two arms pass at different rates. Run by run, it predicts the arm from the
 * outcome and the earlier runs, and multiplies up how much better than a fair coin those predictions were. If the arms
 * are alike, the chance that this ever reaches 1 / ALPHA is at most ALPHA, however often it is looked at.
 */
export function sequentialEValue(runs: { isFirstArm: boolean; hasPassed: boolean }[]): number {
  const passes = { first: 0, second: 0 };
  const failures = { first: 0, second: 0 };
  let evidence = 1;
  for (const { isFirstArm, hasPassed } of runs) {
    const counts = hasPassed ? passes : failures;
    const arm = isFirstArm ? 'first' : 'second';
    // The predicted probability of this arm, divided by a coin's 1/2.
    evidence *= (2 * (counts[arm] + PSEUDO_COUNT)) / (counts.first + counts.second + 2 * PSEUDO_COUNT);
    counts[arm]++;
  }
  return evidence;
}

export const formatPercent = (rate: number): string => `${Math.round(100 * rate)}%`;
export const formatPValue = (p: number): string => (p < 0.001 ? 'p < 0.001' : `p = ${Number(p.toPrecision(2))}`);
