// Drives the rounds of `evolve`. Each measures the incumbent, asks for candidates, tests them, and may adopt one.

import { basename } from 'node:path';
import type { Conclusion } from '../../core/driver.ts';
import { type Halt, stop } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { moduleDigest } from '../../tuning/modules.ts';
import { applyProfileChanges, type Profile } from '../../tuning/profile.ts';
import { significanceThreshold } from '../../tuning/statistics.ts';
import { pluralize } from '../../util/text.ts';
import { runTrials, surveySuite } from '../eval/run-trials.ts';
import { isGraded } from '../eval/scores.ts';
import type { AgentConfig, EvalContext, Trial } from '../eval/state.ts';
import type { EvalTask } from '../eval/task.ts';
import { decideRound, type RoundVerdict } from './contest.ts';
import { proposeCandidates } from './propose.ts';
import { openProfileRecord, type ProfileRecord } from './record.ts';
import {
  adoptedVersionOf,
  candidateName,
  candidatesProposed,
  type EvolveDefinition,
  type EvolveState,
  formatVerdict,
  type ProfileCandidate,
  roundDecided,
} from './state.ts';

/** The training tasks only have to rank the candidates, so they need fewer repeats. */
const MAX_TRAINING_REPEATS = 2;

/** A version of the profile, and the agent that runs with it. */
interface ProfileAgent {
  contestant: AgentConfig;
  profile: Profile;
}

type CandidateAgent = ProfileAgent & ProfileCandidate;
type TaskSplit = Record<'train' | 'held-out', EvalTask[]>;

interface EvolveContext extends EvalContext<EvolveState> {
  definition: EvolveDefinition;
  split: TaskSplit;
  record: ProfileRecord;
}

function applyCandidate(incumbent: ProfileAgent, { why, changes }: ProfileCandidate, name: string): CandidateAgent {
  // Settings name a module by its digest, where a profile has its source.
  const settingChanges = changes.module ? { ...changes, module: moduleDigest(changes.module) } : changes;
  return {
    why,
    changes,
    profile: applyProfileChanges(incumbent.profile, changes),
    contestant: { name, settings: applyProfileChanges(incumbent.contestant.settings ?? {}, settingChanges) },
  };
}

export async function drive(context: EvalContext<EvolveState>, home: string): Promise<Conclusion> {
  const { own, host } = context;
  const { definition } = own;
  if (!definition) return stop('settings', 'The evolution has no suite.');
  await servicesOf(host).catalog.model(definition.proposer);
  const split = splitTasks(await surveySuite(definition, context));
  const evolution: EvolveContext = { ...context, definition, split, record: openProfileRecord(home, definition) };

  let incumbent: ProfileAgent = { contestant: definition.incumbent, profile: definition.profile };
  const lines: string[] = [];
  for (let round = 1; round <= definition.rounds; round++) {
    const ending = own.rounds[round - 1] ? undefined : await proposeRound(round, incumbent, evolution);
    if (typeof ending === 'string') return conclusionOf([...lines, ending], evolution);
    if (ending) return ending;

    const { candidates = [], verdict: known } = own.rounds[round - 1] ?? {};
    const challengers = candidates.map((candidate, index) =>
      applyCandidate(incumbent, candidate, candidateName(round, index)),
    );
    const verdict = known ?? (await judgeRound(round, incumbent, challengers, evolution));
    if (verdict.kind === 'unmeasured') return stop('nothing-measured', formatVerdict(verdict));
    lines.push(
      ...challengers.map(({ contestant, why }) => `${contestant.name}: ${why}`),
      challengers.length ? formatVerdict(verdict) : `Round ${round} brought no proposal that could be tried.`,
    );
    incumbent = winnerOf(verdict, challengers) ?? incumbent;
  }
  return conclusionOf(lines, evolution);
}

/** A sequence is never split: all its tasks go to the side of its first task. */
function splitTasks(tasks: EvalTask[]): TaskSplit {
  const sides = new Map(tasks.toReversed().map(({ group, isHeldOut }) => [group, isHeldOut]));
  return {
    train: tasks.filter(({ group }) => !sides.get(group)),
    'held-out': tasks.filter(({ group }) => sides.get(group)),
  };
}

function runTrialsOn(contestants: AgentConfig[], part: keyof TaskSplit, evolution: EvolveContext): Promise<Trial[]> {
  const { definition, split } = evolution;
  const repeats = part === 'train' ? Math.min(definition.repeats, MAX_TRAINING_REPEATS) : definition.repeats;
  return runTrials({ contestants, tasks: split[part], repeats }, definition, evolution);
}

/**
 * Records the round's candidates. If there can be no such round, it returns a sentence on why the run is done, or a
 * halt if the run has failed.
 */
async function proposeRound(
  round: number,
  { contestant }: ProfileAgent,
  evolution: EvolveContext,
): Promise<Halt | string | undefined> {
  const { own, host, definition, split, record } = evolution;
  const shortfall = findSuiteShortfall(split, record.heldOutTestCount() + 1);
  if (shortfall && round === 1) return stop('settings', `${basename(definition.suite)} ${shortfall}`);
  if (shortfall) return `There is no round ${round}: the suite ${shortfall}`;

  const trials = await runTrialsOn([contestant], 'train', evolution);
  if (!trials.some(isGraded))
    return stop('nothing-measured', formatVerdict({ kind: 'unmeasured', why: trials[0]?.why }));
  const failures = trials.filter(({ status }) => status === 'failed');
  if (!failures.length) return 'Every training task passes, so there is nothing to learn from. Use a harder suite.';

  const tried = own.rounds.flatMap(({ candidates }) => candidates);
  const fresh = await proposeCandidates({ definition, incumbent: contestant, failures, tried }, evolution);
  await host.record(candidatesProposed({ round, candidates: record.selectRunnable(fresh, tried) }));
  return undefined;
}

const winnerOf = (verdict: RoundVerdict, challengers: CandidateAgent[]): CandidateAgent | undefined =>
  challengers.find(({ contestant }) => verdict.kind === 'adopted' && contestant.name === verdict.candidate);

/** Tests the candidates and records the verdict, unless nothing could be measured. */
async function judgeRound(
  round: number,
  incumbent: ProfileAgent,
  challengers: CandidateAgent[],
  evolution: EvolveContext,
): Promise<RoundVerdict> {
  const { own, run, host, definition, record } = evolution;
  const id = `${run.id} ${round}`;
  const entrants = [incumbent, ...challengers].map(({ contestant }) => contestant);
  const named = (names: string[]): AgentConfig[] => entrants.filter(({ name }) => names.includes(name));
  const verdict = await decideRound({
    incumbent: incumbent.contestant.name,
    candidates: challengers.map(({ contestant }) => contestant.name),
    measure: (names, part) => runTrialsOn(named(names), part, evolution),
    look: () => record.countHeldOutTest(id),
  });
  if (verdict.kind === 'unmeasured') return verdict;

  const winner = winnerOf(verdict, challengers);
  const last = adoptedVersionOf(own);
  const against = last ? `${definition.name}@${last}` : definition.incumbent.name;
  const version =
    winner && verdict.kind === 'adopted'
      ? record.adopt(id, { ...winner, model: run.model, against, verdict })
      : undefined;
  record.removeProposals(challengers);
  await host.record(roundDecided({ round, verdict, version }));
  return verdict;
}

/** Says what the suite lacks if it is so small that no candidate could be adopted, however good. */
function findSuiteShortfall(split: TaskSplit, testNumber: number): string | undefined {
  // Winning on all of n tasks has a p-value of 2^-n.
  const needed = Math.ceil(-Math.log2(significanceThreshold(testNumber)));
  const heldOutGroups = new Set(split['held-out'].map(({ group }) => group)).size;
  if (split.train.length && heldOutGroups >= needed) return undefined;
  return `has ${pluralize(split.train.length, 'training task')} and ${heldOutGroups} held out that can run here. Evidence takes at least 1 and ${needed}: add tasks, or set their split.`;
}

function conclusionOf(lines: string[], { own, definition: { name }, record }: EvolveContext): Conclusion {
  const version = adoptedVersionOf(own);
  const waiting = record.awaitingApproval();
  const reason = version ? `The profile ${name} is now version ${version}.` : `The profile ${name} stays as it was.`;
  const notes = [
    version ? `${reason} To use it: --profile ${name}. To take it back: longrein profile rollback ${name}` : reason,
    waiting.length > 0 &&
      `${pluralize(waiting.length, 'proposal')} with code must have your approval: longrein profile show ${name}`,
  ];
  return { kind: 'done', answer: [...lines, '', ...notes.filter(Boolean)].join('\n').trim(), reason };
}
