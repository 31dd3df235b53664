// Decides whether a candidate replaces the incumbent. The training tasks choose one candidate, and only the held-out
// tasks can get it adopted.
import { weightOf } from '../../core/model.ts';
import { mean, significanceThreshold, sum } from '../../tuning/statistics.ts';
import { comparePaired, type PairedComparison } from '../eval/scores.ts';
import type { Trial } from '../eval/state.ts';

export interface CandidateContest {
  incumbent: string;
  candidates: string[];
  measure(contestants: string[], part: 'train' | 'held-out'): Promise<Trial[]>;
  /** Counts one more test on the held-out tasks, and returns how many there have been. Each needs stronger evidence. */
  look(): number;
}

export type RoundVerdict =
  | { kind: 'screened-out' }
  | { kind: 'unmeasured'; why?: string }
  | {
      kind: 'adopted' | 'no-evidence' | 'no-better-than-retries';
      candidate: string;
      tasks: number;
      before: number;
      after: number;
      p: number;
      threshold: number;
      /** The candidate's spending over the incumbent's. */
      costRatio: number;
    };

/** A candidate may have caused its own errors, so they count as failures. */
const countErrorsAsFailures = (trials: Trial[], incumbent: string): Trial[] =>
  trials.map((trial) =>
    trial.status === 'error' && trial.contestant !== incumbent ? { ...trial, status: 'failed' } : trial,
  );

/** Nothing was measured if all the trials of the incumbent, or all those of the candidates, had errors. */
function findOutage(trials: Trial[], incumbent: string): RoundVerdict | undefined {
  const ofIncumbent = trials.filter(({ contestant }) => contestant === incumbent);
  const ofCandidates = trials.filter(({ contestant }) => contestant !== incumbent);
  for (const side of [ofIncumbent, ofCandidates]) {
    if (side.length && side.every(({ status }) => status === 'error')) return { kind: 'unmeasured', why: side[0]?.why };
  }
  return undefined;
}

const spendingOf = (trials: Trial[]): number => sum(trials.map(({ usage }) => (usage ? weightOf(usage) : 0)));

export async function decideRound({ incumbent, candidates, measure, look }: CandidateContest): Promise<RoundVerdict> {
  const screening = await measure([incumbent, ...candidates], 'train');
  const training = countErrorsAsFailures(screening, incumbent);
  const [best] = candidates
    .map((name) => ({ name, ...comparePaired(incumbent, name, training) }))
    .filter(({ before, after }) => after > before)
    .sort((a, b) => b.after - b.before - (a.after - a.before));
  if (!best) return findOutage(screening, incumbent) ?? { kind: 'screened-out' };

  const threshold = significanceThreshold(look());
  const heldOut = await measure([incumbent, best.name], 'held-out');
  const outage = findOutage(heldOut, incumbent);
  if (outage) return outage;
  const comparison = comparePaired(incumbent, best.name, countErrorsAsFailures(heldOut, incumbent));
  const { tasks, before, after, pBetter: p, pairs } = comparison;
  const incumbentSpending = spendingOf(pairs.map(([trial]) => trial));
  const candidateSpending = spendingOf(pairs.map(([, trial]) => trial));
  const costRatio = candidateSpending / incumbentSpending || 1;
  const evidence = { candidate: best.name, tasks, before, after, p, threshold, costRatio };
  if (p > threshold) return { kind: 'no-evidence', ...evidence };
  if (after <= passRateWithRetries(comparison, costRatio)) return { kind: 'no-better-than-retries', ...evidence };
  return { kind: 'adopted', ...evidence };
}

/** The pass rate that the incumbent would reach if it could attempt each task `tries` times. */
function passRateWithRetries({ pairs }: PairedComparison, tries: number): number {
  const byTask = new Map<string, number[]>();
  for (const [{ task, status }] of pairs) byTask.set(task, [...(byTask.get(task) ?? []), Number(status === 'passed')]);
  return mean([...byTask.values()].map((scores) => 1 - (1 - mean(scores)) ** Math.max(1, tries)));
}
