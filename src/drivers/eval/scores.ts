// What trials add up to: each contestant's figures, and whether two differ.
import { sumOf } from '../../core/children.ts';
import type { Usage } from '../../core/model.ts';
import { chanceOfGain, interval, sum } from '../../tuning/statistics.ts';
import type { Trial } from './state.ts';

export type Tally = {
  name: string;
  /** Those that were judged, which errors are not. */
  trials: number;
  passed: number;
  errors: number;
  ungraded: number;
  rate: number;
  interval: [number, number];
  /** It said that it was done, and the tests failed. */
  falseClaims: number;
  /** By kind. */
  failures: Record<string, number>;
  /** In all, and absent where they are not known. */
  steps?: number;
  usage?: { [Kind in keyof Usage]: number };
  cost?: number;
  ms: number;
};

export const isJudged = ({ status }: Trial): boolean => status === 'passed' || status === 'failed';

function known(values: (number | undefined)[]): number | undefined {
  const numbers = values.filter((value) => value !== undefined);
  return numbers.length ? sum(numbers) : undefined;
}

/** Repeats of one task are not independent, so the interval is as wide as the number of tasks makes it. */
export function tallyOf(name: string, all: Trial[]): Tally {
  const own = all.filter(({ contestant }) => contestant === name);
  const [judged, counted] = [own.filter(isJudged), own.filter(({ status }) => status !== 'error')];
  const passed = judged.filter(({ status }) => status === 'passed').length;
  const rate = judged.length ? passed / judged.length : 0;
  const failures: Record<string, number> = {};
  for (const { kind } of counted) if (kind) failures[kind] = (failures[kind] ?? 0) + 1;
  const usages = counted.flatMap(({ usage }) => (usage ? { runs: 1, steps: 0, usage } : []));
  return {
    name,
    trials: judged.length,
    passed,
    errors: own.length - counted.length,
    ungraded: counted.length - judged.length,
    rate,
    interval: interval(rate, new Set(judged.map(({ group }) => group)).size),
    falseClaims: failures['false-claim'] ?? 0,
    failures,
    steps: known(counted.map(({ steps }) => steps)),
    usage: usages.length ? sumOf(usages).usage : undefined,
    cost: known(counted.map(({ cost }) => cost)),
    ms: sum(counted.map(({ ms }) => ms)),
  };
}

export type Pairing = {
  /** Trials that both were judged on. */
  pairs: [Trial, Trial][];
  /** Of tasks, with a sequence as one: how many there are, and in how many the second did better, or worse. */
  tasks: number;
  better: number;
  worse: number;
  /** The pass rates. */
  before: number;
  after: number;
  /** One-sided: that the second would seem this much better, or worse, by chance. */
  pBetter: number;
  pWorse: number;
};

export function pairingOf(first: string, second: string, all: Trial[]): Pairing {
  const placeOf = ({ task, repeat }: Trial): string => `${repeat} ${task}`;
  const of = (name: string): Trial[] => all.filter((trial) => trial.contestant === name && isJudged(trial));
  const others = new Map(of(second).map((trial) => [placeOf(trial), trial]));
  const pairs = of(first).flatMap((trial): [Trial, Trial][] => {
    const other = others.get(placeOf(trial));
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
    pBetter: chanceOfGain(gains),
    pWorse: chanceOfGain(gains.map((gain) => -gain)),
  };
}
