// What an evolution remembers: its definition, and the candidates and verdict of each round.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';
import { profile } from '../../tuning/profile.ts';
import { percent, shownP } from '../../tuning/statistics.ts';
import { count } from '../../util/text.ts';
import * as bench from '../eval/state.ts';
import type { Verdict } from './contest.ts';

const definition = bench.setting.extend({
  /** The profile's name, and its current version as data and as a contestant. */
  name: z.string(),
  profile,
  incumbent: bench.contestant,
  rounds: z.number(),
  candidates: z.number(),
  proposer: z.string().optional(),
  /** The settings that the user has given, which outrank any profile. */
  fixed: z.array(z.string()),
  tools: z.array(z.string()),
  /** The defaults, for the model to see. */
  prompts: z.record(z.string(), z.string()),
  toolDescriptions: z.record(z.string(), z.string()),
});
export type Definition = z.infer<typeof definition>;

const candidate = z.object({ why: z.string(), changes: profile });
export type Candidate = z.infer<typeof candidate>;

export const isAmong = (all: readonly Candidate[], { changes }: Candidate): boolean =>
  all.some((each) => isDeepStrictEqual(each.changes, changes));

export const nameOf = (round: number, index: number): string => `candidate ${round}.${index + 1}`;

export function sentenceOf(verdict: Verdict): string {
  if (verdict.kind === 'screened-out') return 'No candidate did better on the training tasks.';
  if (verdict.kind === 'unmeasured') return `No trial could be run, and resuming tries again. ${verdict.why}`;
  const { kind, candidate, tasks, before, after, p, threshold, costRatio } = verdict;
  const facts = `${percent(after)} against ${percent(before)} on ${count(tasks, 'held-out task')}, at ${costRatio.toFixed(1)} times the cost; ${shownP(p)}, and ${threshold.toPrecision(2)} or less is needed`;
  const outcome = {
    adopted: 'is adopted',
    'no-evidence': 'is not adopted: there is no evidence that it is better',
    'no-better-than-retries': 'is not adopted: plain retries would gain as much for its cost',
  }[kind];
  return `The best, ${candidate}, ${outcome} (${facts}).`;
}

export const defined = defineEvent('evolve/defined', definition);
export const proposed = defineEvent(
  'evolve/proposed',
  z.object({ round: z.number(), candidates: z.array(candidate) }),
  ({ round, candidates }) => candidates.map(({ why }, index) => `${nameOf(round, index)}: ${why}`).join('\n'),
);
export const decided = defineEvent(
  'evolve/decided',
  z.object({ round: z.number(), verdict: z.custom<Verdict>(), version: z.number().optional() }),
  ({ verdict }) => sentenceOf(verdict),
);

export interface EvolveState extends bench.EvalState {
  definition?: Definition;
  rounds: { candidates: Candidate[]; verdict?: Verdict; version?: number }[];
}

/** The last version of the profile that this evolution has made. */
export const adoptedIn = ({ rounds }: Readonly<EvolveState>): number | undefined =>
  rounds.findLast(({ version }) => version)?.version;
