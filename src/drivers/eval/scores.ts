// Statistics over trials: each agent's scores, and the paired comparison of two agents.
import { sumSpend } from '../../core/children.ts';
import type { Usage } from '../../core/model.ts';
import { permutationPValue, sum, wilsonInterval } from '../../tuning/statistics.ts';
import type { Trial } from './state.ts';

export type AgentScores = {
  name: string;
  /** The trials that passed or failed. Errors and ungraded trials are not among them. */
  trials: number;
  passed: number;
  errors: number;
  ungraded: number;
  rate: number;
  /** The 95% confidence interval of `rate`. */
  interval: [number, number];
  /** The trials in which the agent said that it was done, and the tests failed. */
  falseClaims: number;
  /** The number of failures of each kind. */
  failures: Record<string, number>;
  /** Steps, usage and cost are totals, and are absent if no trial reported them. */
  steps?: number;
  usage?: { [Kind in keyof Usage]: number };
  cost?: number;
  ms: number;
};

export const isGraded = ({ status }: Trial): boolean => status === 'passed' || status === 'failed';

function sumOfKnown(values: (number | undefined)[]): number | undefined {
  const numbers = values.filter((value) => value !== undefined);
  return numbers.length ? sum(numbers) : undefined;
}

/** Repeats of one task are not independent, so the width of the interval follows from the number of tasks. */
export function computeScores(name: string, all: Trial[]): AgentScores {
  const trials = all.filter(({ contestant }) => contestant === name);
  const graded = trials.filter(isGraded);
  const counted = trials.filter(({ status }) => status !== 'error');
  const passed = graded.filter(({ status }) => status === 'passed').length;
  const rate = graded.length ? passed / graded.length : 0;
  const failures: Record<string, number> = {};
  for (const { kind } of counted) if (kind) failures[kind] = (failures[kind] ?? 0) + 1;
  const usages = counted.flatMap(({ usage }) => (usage ? { runs: 1, steps: 0, usage } : []));
  return {
    name,
    trials: graded.length,
    passed,
    errors: trials.length - counted.length,
    ungraded: counted.length - graded.length,
    rate,
    interval: wilsonInterval(rate, new Set(graded.map(({ group }) => group)).size),
    falseClaims: failures['false-claim'] ?? 0,
    failures,
    steps: sumOfKnown(counted.map(({ steps }) => steps)),
    usage: usages.length ? sumSpend(usages).usage : undefined,
    cost: sumOfKnown(counted.map(({ cost }) => cost)),
    ms: sum(counted.map(({ ms }) => ms)),
  };
}

export type PairedComparison = {
  /** The two agents' trials of each task and repeat on which both were graded. */
  pairs: [Trial, Trial][];
  /** The number of tasks, with a sequence counted as one. */
  tasks: number;
  /** On how many tasks the second agent did better, and on how many worse. */
  better: number;
  worse: number;
  /** The pass rates of the first agent and of the second. */
  before: number;
  after: number;
  /** One-sided p-values: the chance that the second agent would seem this much better, or worse, by luck. */
  pBetter: number;
  pWorse: number;
};

export function comparePaired(first: string, second: string, all: Trial[]): PairedComparison {
  const pairKeyOf = ({ task, repeat }: Trial): string => `${repeat} ${task}`;
  const gradedTrialsOf = (name: string): Trial[] => all.filter((trial) => trial.contestant === name && isGraded(trial));
  const others = new Map(gradedTrialsOf(second).map((trial) => [pairKeyOf(trial), trial]));
  const pairs = gradedTrialsOf(first).flatMap((trial): [Trial, Trial][] => {
    const other = others.get(pairKeyOf(trial));
    return other ? [[trial, other]] : [];
  });
  const score = ({ status }: Trial): number => Number(status === 'passed');
  const byGroup = new Map<string, number>();
  for (const [a, b] of pairs) byGroup.set(a.group, (byGroup.get(a.group) ?? 0) + score(b) - score(a));
  const gains = [...byGroup.values()];
  const rate = (side: 0 | 1): number => sum(pairs.map((pair) => score(pair[side]))) / (pairs.length || 1);
  return {
    pairs,
    tasks: gains.length,
    better: gains.filter((gain) => gain > 0).length,
    worse: gains.filter((gain) => gain < 0).length,
    before: rate(0),
    after: rate(1),
    pBetter: permutationPValue(gains),
    pWorse: permutationPValue(gains.map((gain) => -gain)),
  };
}
