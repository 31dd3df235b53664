// The events and the state of an `evolve` run: its definition, and the candidates and the verdict of each round.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';
import { profileSchema } from '../../tuning/profile.ts';
import { formatPercent, formatPValue } from '../../tuning/statistics.ts';
import { pluralize } from '../../util/text.ts';
import * as evalState from '../eval/state.ts';
import type { RoundVerdict } from './contest.ts';

const evolveDefinition = evalState.trialConfig.extend({
  /** The profile's name. */
  name: z.string(),
  /** The profile's current version. */
  profile: profileSchema,
  /** The agent that uses the current version. */
  incumbent: evalState.agentConfig,
  rounds: z.number(),
  /** The most candidates to propose in one round. */
  candidates: z.number(),
  /** The model that proposes changes. */
  proposer: z.string().optional(),
  /** The names of the settings that the user has given, which override any profile. */
  fixed: z.array(z.string()),
  tools: z.array(z.string()),
  /** The default prompts and tool descriptions, which the proposer is shown. */
  prompts: z.record(z.string(), z.string()),
  toolDescriptions: z.record(z.string(), z.string()),
});
export type EvolveDefinition = z.infer<typeof evolveDefinition>;

const candidateSchema = z.object({ why: z.string(), changes: profileSchema });
export type ProfileCandidate = z.infer<typeof candidateSchema>;

export const isAmong = (all: readonly ProfileCandidate[], { changes }: ProfileCandidate): boolean =>
  all.some((each) => isDeepStrictEqual(each.changes, changes));

export const candidateName = (round: number, index: number): string => `candidate ${round}.${index + 1}`;

export function formatVerdict(verdict: RoundVerdict): string {
  if (verdict.kind === 'screened-out') return 'No candidate did better on the training tasks.';
  if (verdict.kind === 'unmeasured') return `No trial could be run, and resuming tries again. ${verdict.why}`;
  const { kind, candidate, tasks, before, after, p, threshold, costRatio } = verdict;
  const facts = `${formatPercent(after)} against ${formatPercent(before)} on ${pluralize(tasks, 'held-out task')}, at ${costRatio.toFixed(1)} times the cost; ${formatPValue(p)}, and ${threshold.toPrecision(2)} or less is needed`;
  const outcome = {
    adopted: 'is adopted',
    'no-evidence': 'is not adopted: there is no evidence that it is better',
    'no-better-than-retries': 'is not adopted: plain retries would gain as much for its cost',
  }[kind];
  return `The best, ${candidate}, ${outcome} (${facts}).`;
}

export const defined = defineEvent('evolve/defined', evolveDefinition);
export const candidatesProposed = defineEvent(
  'evolve/proposed',
  z.object({ round: z.number(), candidates: z.array(candidateSchema) }),
  ({ round, candidates }) => candidates.map(({ why }, index) => `${candidateName(round, index)}: ${why}`).join('\n'),
);
export const roundDecided = defineEvent(
  'evolve/decided',
  z.object({ round: z.number(), verdict: z.custom<RoundVerdict>(), version: z.number().optional() }),
  ({ verdict }) => formatVerdict(verdict),
);

export interface EvolveState extends evalState.EvalState {
  definition?: EvolveDefinition;
  rounds: { candidates: ProfileCandidate[]; verdict?: RoundVerdict; version?: number }[];
}

/** The latest version of the profile that this run has adopted. */
export const adoptedVersionOf = ({ rounds }: Readonly<EvolveState>): number | undefined =>
  rounds.findLast(({ version }) => version)?.version;
