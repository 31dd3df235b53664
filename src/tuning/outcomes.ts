// The checked outcomes of runs that had a strategy or were in an A/B. They outlast the runs' journals.
import { join } from 'node:path';
import * as z from 'zod';
import { appendLine, readLines } from '../workspace/process/ledger.ts';

const outcome = z.object({
  run: z.string(),
  kind: z.string(),
  size: z.string(),
  strategy: z.string().optional(),
  profile: z.string().optional(),
  /** The A/B that chose the profile. */
  split: z.string().optional(),
  hasPassed: z.boolean(),
  /** In tokens of plain input, so that it needs no prices. */
  weight: z.number(),
});
export type Outcome = z.infer<typeof outcome>;

const fileIn = (home: string): string => join(home, 'tuning', 'outcomes.jsonl');

export const recordOutcome = (home: string, line: Outcome): void => appendLine(fileIn(home), line);

/** Oldest first. A run that was resumed counts once, as it last ended. */
export const outcomesIn = (home: string): Outcome[] => [
  ...new Map(readLines(fileIn(home), outcome).map((line) => [line.run, line])).values(),
];
