// The rounds of an evolution: measure, propose, screen, judge, and put what is adopted on record.

import { basename } from 'node:path';
import type { Conclusion } from '../../core/driver.ts';
import { type Halt, stop } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { digestOfModule } from '../../tuning/modules.ts';
import { changed, type Profile } from '../../tuning/profile.ts';
import { thresholdFor } from '../../tuning/statistics.ts';
import { count } from '../../util/text.ts';
import { measure, survey } from '../eval/measure.ts';
import { isJudged } from '../eval/scores.ts';
import type { AgentConfig, EvalContext, Trial } from '../eval/state.ts';
import type { Task } from '../eval/task.ts';
import { decide, type Verdict } from './contest.ts';
import { propose } from './propose.ts';
import { type ProfileRecord, profileRecord } from './record.ts';
import {
  adoptedIn,
  type Candidate,
  type Definition,
  decided,
  type EvolveState,
  nameOf,
  proposed,
  sentenceOf,
} from './state.ts';

/** Screening only has to rank, so it takes fewer. */
const MOST_TRAINING_REPEATS = 2;

interface Holder {
  contestant: AgentConfig;
  profile: Profile;
}

type Rival = Holder & Candidate;
type Parts = Record<'train' | 'held-out', Task[]>;

interface Evolution extends EvalContext<EvolveState> {
  definition: Definition;
  parts: Parts;
  record: ProfileRecord;
}

const varied = ({ contestant, profile }: Holder, { why, changes }: Candidate, name: string): Rival => ({
  why,
  changes,
  profile: changed(profile, changes),
  contestant: {
    name,
    settings: changed(contestant.settings ?? {}, {
      ...changes,
      ...(changes.module && { module: digestOfModule(changes.module) }),
    }),
  },
});

export async function drive(context: EvalContext<EvolveState>, home: string): Promise<Conclusion> {
  const { own, host } = context;
  const { definition } = own;
  if (!definition) return stop('settings', 'The evolution has no suite.');
  await servicesOf(host).catalog.model(definition.proposer);
  const parts = partsOf(await survey(definition, context));
  const evolution: Evolution = { ...context, definition, parts, record: profileRecord(home, definition) };

  let holder: Holder = { contestant: definition.incumbent, profile: definition.profile };
  const lines: string[] = [];
  for (let round = 1; round <= definition.rounds; round++) {
    const whyNot = own.rounds[round - 1] ? undefined : await open(round, holder, evolution);
    if (typeof whyNot === 'string') return conclusionOf([...lines, whyNot], evolution);
    if (whyNot) return whyNot;

    const { candidates = [], verdict: known } = own.rounds[round - 1] ?? {};
    const rivals = candidates.map((candidate, index) => varied(holder, candidate, nameOf(round, index)));
    const verdict = known ?? (await judge(round, holder, rivals, evolution));
    if (verdict.kind === 'unmeasured') return stop('nothing-measured', sentenceOf(verdict));
    lines.push(
      ...rivals.map(({ contestant, why }) => `${contestant.name}: ${why}`),
      rivals.length ? sentenceOf(verdict) : `Round ${round} brought no proposal that could be tried.`,
    );
    holder = winnerOf(verdict, rivals) ?? holder;
  }
  return conclusionOf(lines, evolution);
}

/** A sequence stays whole, on the side of its first task. */
function partsOf(tasks: Task[]): Parts {
  const sides = new Map(tasks.toReversed().map(({ group, isHeldOut }) => [group, isHeldOut]));
  return {
    train: tasks.filter(({ group }) => !sides.get(group)),
    'held-out': tasks.filter(({ group }) => sides.get(group)),
  };
}

function trialsOf(contestants: AgentConfig[], part: keyof Parts, evolution: Evolution): Promise<Trial[]> {
  const { definition, parts } = evolution;
  const repeats = part === 'train' ? Math.min(definition.repeats, MOST_TRAINING_REPEATS) : definition.repeats;
  return measure({ contestants, tasks: parts[part], repeats }, definition, evolution);
}

/** Puts the round's candidates on record. Otherwise it returns why there is no such round: as a text, unless that is a failure. */
async function open(round: number, { contestant }: Holder, evolution: Evolution): Promise<Halt | string | undefined> {
  const { own, host, definition, parts, record } = evolution;
  const lack = lackIn(parts, record.looks() + 1);
  if (lack && round === 1) return stop('settings', `${basename(definition.suite)} ${lack}`);
  if (lack) return `There is no round ${round}: the suite ${lack}`;

  const trials = await trialsOf([contestant], 'train', evolution);
  if (!trials.some(isJudged)) return stop('nothing-measured', sentenceOf({ kind: 'unmeasured', why: trials[0]?.why }));
  const failures = trials.filter(({ status }) => status === 'failed');
  if (!failures.length) return 'Every training task passes, so there is nothing to learn from. Use a harder suite.';

  const tried = own.rounds.flatMap(({ candidates }) => candidates);
  const fresh = await propose({ definition, incumbent: contestant, failures, tried }, evolution);
  await host.record(proposed({ round, candidates: record.runnable(fresh, tried) }));
  return undefined;
}

const winnerOf = (verdict: Verdict, rivals: Rival[]): Rival | undefined =>
  rivals.find(({ contestant }) => verdict.kind === 'adopted' && contestant.name === verdict.candidate);

/** The verdict is put on record, unless nothing could be measured. */
async function judge(round: number, holder: Holder, rivals: Rival[], evolution: Evolution): Promise<Verdict> {
  const { own, run, host, definition, record } = evolution;
  const id = `${run.id} ${round}`;
  const entrants = [holder, ...rivals].map(({ contestant }) => contestant);
  const named = (names: string[]): AgentConfig[] => entrants.filter(({ name }) => names.includes(name));
  const verdict = await decide({
    incumbent: holder.contestant.name,
    candidates: rivals.map(({ contestant }) => contestant.name),
    measure: (names, part) => trialsOf(named(names), part, evolution),
    look: () => record.look(id),
  });
  if (verdict.kind === 'unmeasured') return verdict;

  const winner = winnerOf(verdict, rivals);
  const last = adoptedIn(own);
  const against = last ? `${definition.name}@${last}` : definition.incumbent.name;
  const version =
    winner && verdict.kind === 'adopted'
      ? record.adopt(id, { ...winner, model: run.model, against, verdict })
      : undefined;
  record.strikeOff(rivals);
  await host.record(decided({ round, verdict, version }));
  return verdict;
}

/** Why no candidate could be adopted, however good. */
function lackIn(parts: Parts, look: number): string | undefined {
  const needed = Math.ceil(-Math.log2(thresholdFor(look)));
  const has = new Set(parts['held-out'].map(({ group }) => group)).size;
  if (parts.train.length && has >= needed) return undefined;
  return `has ${count(parts.train.length, 'training task')} and ${has} held out that can run here. Evidence takes at least 1 and ${needed}: add tasks, or set their split.`;
}

function conclusionOf(lines: string[], { own, definition: { name }, record }: Evolution): Conclusion {
  const version = adoptedIn(own);
  const waiting = record.awaitingApproval();
  const reason = version ? `The profile ${name} is now version ${version}.` : `The profile ${name} stays as it was.`;
  const notes = [
    version ? `${reason} To use it: --profile ${name}. To take it back: longrein profile rollback ${name}` : reason,
    waiting.length > 0 &&
      `${count(waiting.length, 'proposal')} with code must have your approval: longrein profile show ${name}`,
  ];
  return { kind: 'done', answer: [...lines, '', ...notes.filter(Boolean)].join('\n').trim(), reason };
}
