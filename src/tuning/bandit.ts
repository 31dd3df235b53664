// Chooses a strategy from past outcomes with a UCB bandit: the highest upper confidence bound on the reward wins.
import { formatNumber, pluralize } from '../util/text.ts';
import type { CheckedOutcome } from './outcomes.ts';
import { mean } from './statistics.ts';
import { describeTaskClass, STRATEGY_NAMES, type Strategy, suggestStrategy, type TaskClass } from './strategies.ts';

/** Models and projects change, so only the latest outcomes count. */
const MAX_OUTCOMES = 1000;
/** The reward that is assumed before any run, and how many runs that assumption is worth. */
const PRIOR = { suggested: 0.7, other: 0.5, runs: 2 };
/** A failure earns 0. A pass earns 1 if it is free and 0.75 at the median cost, and never less than this. */
const MIN_PASS_REWARD = 0.5;
const EXPLORATION_WEIGHT = 0.5;

export interface ArmStats {
  strategy: Strategy;
  runs: number;
  passed: number;
  /** The mean cost of a run, in tokens of uncached input. */
  weight: number;
  /** The mean reward, including the prior. */
  reward: number;
  upperBound: number;
}

/** The statistics of every strategy for this class of task. The one that would be chosen next comes first. */
export function rankStrategies(taskClass: TaskClass, allOutcomes: CheckedOutcome[]): ArmStats[] {
  const outcomes = allOutcomes
    .filter(({ kind, size, strategy }) => strategy && kind === taskClass.kind && size === taskClass.size)
    .slice(-MAX_OUTCOMES);
  const costs = outcomes.map(({ weight }) => weight).sort((a, b) => a - b);
  const medianCost = costs[Math.floor(costs.length / 2)] || 1;
  const rewardOf = ({ hasPassed, weight }: CheckedOutcome): number =>
    hasPassed ? MIN_PASS_REWARD + ((1 - MIN_PASS_REWARD) * medianCost) / (medianCost + weight) : 0;

  return STRATEGY_NAMES.map((strategy) => {
    const runs = outcomes.filter((each) => each.strategy === strategy);
    const priorReward = strategy === suggestStrategy(taskClass) ? PRIOR.suggested : PRIOR.other;
    const samples = runs.length + PRIOR.runs;
    const reward = runs.reduce((sum, each) => sum + rewardOf(each), priorReward * PRIOR.runs) / samples;
    return {
      strategy,
      runs: runs.length,
      passed: runs.filter(({ hasPassed }) => hasPassed).length,
      weight: mean(runs.map(({ weight }) => weight)),
      reward,
      upperBound: reward + EXPLORATION_WEIGHT * Math.sqrt(Math.log(outcomes.length + 1) / samples),
    };
  }).sort((a, b) => b.upperBound - a.upperBound);
}

export function chooseStrategy(taskClass: TaskClass, outcomes: CheckedOutcome[]): { strategy: Strategy; why: string } {
  const arms = rankStrategies(taskClass, outcomes);
  const { strategy, runs, passed, weight, reward } = arms[0] as ArmStats;
  const task = `a ${describeTaskClass(taskClass)}`;
  if (arms.every((arm) => !arm.runs))
    return { strategy, why: `It is the usual start for ${task}, and no such run has been checked yet.` };
  const record = runs
    ? `${passed} of ${pluralize(runs, 'checked run')} passed, at ${formatNumber(weight)} tokens each`
    : 'no checked run yet';
  const isBest = runs > 0 && arms.every((arm) => arm.reward <= reward);
  return { strategy, why: `For ${task} it ${isBest ? 'has the best record' : 'is worth a try'}: ${record}.` };
}
