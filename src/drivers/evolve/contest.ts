// Deciding whether a candidate is to replace the incumbent. Training tasks choose one, and only held-out tasks can adopt it.
import { weightOf } from '../../core/model.ts';
import { mean, sum, thresholdFor } from '../../tuning/statistics.ts';
import { type Pairing, pairingOf } from '../eval/scores.ts';
import type { Trial } from '../eval/state.ts';

export interface Contest {
  incumbent: string;
  candidates: string[];
  measure(contestants: string[], part: 'train' | 'held-out'): Promise<Trial[]>;
  /** Puts on record that one more candidate meets the held-out tasks, and returns how many have. */
  look(): number;
}

export type Verdict =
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

/** A candidate may be the cause of its errors, so they count against it. */
const strictly = (trials: Trial[], incumbent: string): Trial[] =>
  trials.map((trial) =>
    trial.status === 'error' && trial.contestant !== incumbent ? { ...trial, status: 'failed' } : trial,
  );

function outageIn(trials: Trial[], incumbent: string): Verdict | undefined {
  const sides = [true, false].map((side) => trials.filter(({ contestant }) => (contestant === incumbent) === side));
  const [down] = sides.find((side) => side.length && side.every(({ status }) => status === 'error')) ?? [];
  return down && { kind: 'unmeasured', why: down.why };
}

export async function decide({ incumbent, candidates, measure, look }: Contest): Promise<Verdict> {
  const screening = await measure([incumbent, ...candidates], 'train');
  const training = strictly(screening, incumbent);
  const [best] = candidates
    .map((name) => ({ name, ...pairingOf(incumbent, name, training) }))
    .filter(({ before, after }) => after > before)
    .sort((a, b) => b.after - b.before - (a.after - a.before));
  if (!best) return outageIn(screening, incumbent) ?? { kind: 'screened-out' };

  const threshold = thresholdFor(look());
  const heldOut = await measure([incumbent, best.name], 'held-out');
  const outage = outageIn(heldOut, incumbent);
  if (outage) return outage;
  const pairing = pairingOf(incumbent, best.name, strictly(heldOut, incumbent));
  const { tasks, before, after, pBetter: p, pairs } = pairing;
  const spent = (side: 0 | 1): number => sum(pairs.flatMap(({ [side]: { usage } }) => (usage ? weightOf(usage) : [])));
  const costRatio = spent(1) / spent(0) || 1;
  const kind =
    p > threshold ? 'no-evidence' : after <= withRetries(pairing, costRatio) ? 'no-better-than-retries' : 'adopted';
  return { kind, candidate: best.name, tasks, before, after, p, threshold, costRatio };
}

/** What the incumbent would pass if it could try each task that many times. */
function withRetries({ pairs }: Pairing, tries: number): number {
  const byTask = new Map<string, number[]>();
  for (const [{ task, status }] of pairs) byTask.set(task, [...(byTask.get(task) ?? []), Number(status === 'passed')]);
  return mean([...byTask.values()].map((scores) => 1 - (1 - mean(scores)) ** Math.max(1, tries)));
}
