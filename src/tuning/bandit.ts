// Choosing a strategy from the record: the one with the highest upper confidence bound on its reward.
import { count, grouped } from '../util/text.ts';
import type { Outcome } from './outcomes.ts';
import { mean } from './statistics.ts';
import { inWords, type Nature, STRATEGY_NAMES, type Strategy, suggestedFor } from './strategies.ts';

/** Models and projects change, so only the latest outcomes count. */
const REMEMBERED = 1000;
/** What is assumed before any run, and for how many runs that counts. */
const PRIOR = { suggested: 0.7, other: 0.5, runs: 2 };
/** A failure earns 0. A pass earns 1 if it is free, 0.75 at the usual cost, and never under this. */
const DEAREST_PASS = 0.5;
const CURIOSITY = 0.5;

export interface Standing {
  strategy: Strategy;
  runs: number;
  passed: number;
  /** The mean, in tokens of plain input. */
  weight: number;
  reward: number;
  bound: number;
}

/** The next choice comes first. */
export function standingsFor(nature: Nature, all: Outcome[]): Standing[] {
  const alike = all
    .filter(({ kind, size, strategy }) => strategy && kind === nature.kind && size === nature.size)
    .slice(-REMEMBERED);
  const usual = alike.map(({ weight }) => weight).sort((a, b) => a - b)[alike.length >> 1] || 1;
  const rewardOf = ({ hasPassed, weight }: Outcome): number =>
    hasPassed ? DEAREST_PASS + ((1 - DEAREST_PASS) * usual) / (usual + weight) : 0;

  return STRATEGY_NAMES.map((strategy) => {
    const own = alike.filter((each) => each.strategy === strategy);
    const assumed = strategy === suggestedFor(nature) ? PRIOR.suggested : PRIOR.other;
    const seen = own.length + PRIOR.runs;
    const reward = own.reduce((sum, each) => sum + rewardOf(each), assumed * PRIOR.runs) / seen;
    return {
      strategy,
      runs: own.length,
      passed: own.filter(({ hasPassed }) => hasPassed).length,
      weight: mean(own.map(({ weight }) => weight)),
      reward,
      bound: reward + CURIOSITY * Math.sqrt(Math.log(alike.length + 1) / seen),
    };
  }).sort((a, b) => b.bound - a.bound);
}

export function chooseStrategy(nature: Nature, all: Outcome[]): { strategy: Strategy; why: string } {
  const standings = standingsFor(nature, all);
  const [{ strategy, runs, passed, weight, reward }] = standings as [Standing];
  const what = `a ${inWords(nature)}`;
  if (standings.every((each) => !each.runs))
    return { strategy, why: `It is the usual start for ${what}, and no such run has been checked yet.` };
  const record = runs
    ? `${passed} of ${count(runs, 'checked run')} passed, at ${grouped(weight)} tokens each`
    : 'no checked run yet';
  const isBest = runs > 0 && standings.every((each) => each.reward <= reward);
  return { strategy, why: `For ${what} it ${isBest ? 'has the best record' : 'is worth a try'}: ${record}.` };
}
