// The user's A/B: checked runs get one of two profiles by lot, until their outcomes tell the two apart.
import { randomInt, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readText, writeWhole } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { grouped } from '../util/text.ts';
import { outcomesIn } from './outcomes.ts';
import { ALPHA, evidenceIn, mean } from './statistics.ts';

const split = z.object({ id: z.string(), profiles: z.tuple([z.string(), z.string()]), winner: z.string().optional() });

export interface Standing extends z.infer<typeof split> {
  arms: { profile: string; runs: number; passed: number; weight: number }[];
  evidence: number;
}

const fileIn = (home: string): string => join(home, 'tuning', 'split.json');

export const startSplit = (home: string, profiles: [string, string]): void =>
  writeWhole(fileIn(home), JSON.stringify({ id: randomUUID(), profiles }));

export const stopSplit = (home: string): void => rmSync(fileIn(home), { force: true });

function splitIn(home: string): z.infer<typeof split> | undefined {
  if (!statOf(fileIn(home))) return undefined;
  const { data } = split.safeParse(parseJson(readText(fileIn(home))));
  if (!data) throw new UsageError(`${fileIn(home)} is damaged. End the A/B with: longrein profile ab --stop`);
  return data;
}

export function armFor(home: string): { split: string; profile?: string } | undefined {
  const found = splitIn(home);
  return found && !found.winner ? { split: found.id, profile: found.profiles[randomInt(2)] } : undefined;
}

/** The first time that the evidence is enough, the winner is put on record, and no more runs are split. */
export function standingOf(home: string): Standing | undefined {
  const found = splitIn(home);
  if (!found) return undefined;
  const runs = outcomesIn(home).filter((each) => each.split === found.id);
  const arms = found.profiles.map((profile) => {
    const own = runs.filter((each) => each.profile === profile);
    const passed = own.filter(({ hasPassed }) => hasPassed).length;
    return { profile, runs: own.length, passed, weight: mean(own.map(({ weight }) => weight)) };
  });
  const evidence = evidenceIn(runs.map((each) => ({ ...each, isFirstArm: each.profile === found.profiles[0] })));
  if (!found.winner && evidence >= 1 / ALPHA && arms.every((arm) => arm.runs)) {
    found.winner = arms.toSorted((a, b) => b.passed / b.runs - a.passed / a.runs)[0]?.profile;
    writeWhole(fileIn(home), JSON.stringify(found));
  }
  return { ...found, arms, evidence };
}

export function standingText({ arms, winner, evidence }: Standing): string {
  const lines = arms.map(
    ({ profile, runs, passed, weight }) => `${profile}: ${passed} of ${runs} passed, at ${grouped(weight)} tokens each`,
  );
  const verdict = winner
    ? `The A/B is decided: ${winner} passes more often. To use it, set "profile: ${winner}" in your longrein.yaml.`
    : `No evidence of a difference yet: ${evidence.toFixed(1)} of the ${1 / ALPHA} that are needed.`;
  return [verdict, ...lines].join('\n');
}
