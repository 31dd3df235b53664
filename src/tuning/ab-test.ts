// The user's A/B test: each checked run gets one of two profiles at random, until the outcomes show which is better.
import { randomInt, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readText, writeFileAtomic } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { formatNumber } from '../util/text.ts';
import { readOutcomes } from './outcomes.ts';
import { ALPHA, mean, sequentialEValue } from './statistics.ts';

const abTestSchema = z.object({
  id: z.string(),
  profiles: z.tuple([z.string(), z.string()]),
  winner: z.string().optional(),
});
type AbTest = z.infer<typeof abTestSchema>;

export interface AbTestStatus extends AbTest {
  arms: { profile: string; runs: number; passed: number; weight: number }[];
  /** The e-value of a difference between the arms. The test is decided when it reaches 1 / ALPHA. */
  evidence: number;
}

const abTestFile = (home: string): string => join(home, 'tuning', 'split.json');

export const startAbTest = (home: string, profiles: [string, string]): void =>
  writeFileAtomic(abTestFile(home), JSON.stringify({ id: randomUUID(), profiles }));

export const stopAbTest = (home: string): void => rmSync(abTestFile(home), { force: true });

function readAbTest(home: string): AbTest | undefined {
  if (!statOf(abTestFile(home))) return undefined;
  const { data } = abTestSchema.safeParse(parseJson(readText(abTestFile(home))));
  if (!data) throw new UsageError(`${abTestFile(home)} is damaged. End the A/B with: longrein profile ab --stop`);
  return data;
}

/** Picks the profile for a new run, if an A/B test is under way. */
export function pickAbTestArm(home: string): { split: string; profile?: string } | undefined {
  const test = readAbTest(home);
  if (!test || test.winner) return undefined;
  return { split: test.id, profile: test.profiles[randomInt(2)] };
}

/**
 * Returns the state of the A/B test. The first time the evidence suffices, this stores the winner, which ends the test.
 */
export function evaluateAbTest(home: string): AbTestStatus | undefined {
  const test = readAbTest(home);
  if (!test) return undefined;
  const runs = readOutcomes(home).filter((each) => each.split === test.id);
  const arms = test.profiles.map((profile) => {
    const armRuns = runs.filter((each) => each.profile === profile);
    const passed = armRuns.filter(({ hasPassed }) => hasPassed).length;
    return { profile, runs: armRuns.length, passed, weight: mean(armRuns.map(({ weight }) => weight)) };
  });
  const evidence = sequentialEValue(runs.map((each) => ({ ...each, isFirstArm: each.profile === test.profiles[0] })));
  if (!test.winner && evidence >= 1 / ALPHA && arms.every((arm) => arm.runs)) {
    test.winner = arms.toSorted((a, b) => b.passed / b.runs - a.passed / a.runs)[0]?.profile;
    writeFileAtomic(abTestFile(home), JSON.stringify(test));
  }
  return { ...test, arms, evidence };
}

export function formatAbTestStatus({ arms, winner, evidence }: AbTestStatus): string {
  const lines = arms.map(
    ({ profile, runs, passed, weight }) =>
      `${profile}: ${passed} of ${runs} passed, at ${formatNumber(weight)} tokens each`,
  );
  const verdict = winner
    ? `The A/B is decided: ${winner} passes more often. To use it, set "profile: ${winner}" in your longrein.yaml.`
    : `No evidence of a difference yet: ${evidence.toFixed(1)} of the ${1 / ALPHA} that are needed.`;
  return [verdict, ...lines].join('\n');
}
