// The ledger of checked runs that had a strategy or were part of an A/B test. It outlasts the runs' journals.
import { join } from 'node:path';
import * as z from 'zod';
import { appendJsonLine, readJsonLines } from '../workspace/files/json-lines.ts';

const outcomeSchema = z.object({
  run: z.string(),
  /** `kind` and `size` are the task's class. */
  kind: z.string(),
  size: z.string(),
  strategy: z.string().optional(),
  profile: z.string().optional(),
  /** The id of the A/B test that chose the profile. */
  split: z.string().optional(),
  hasPassed: z.boolean(),
  /** The run's cost in tokens of uncached input, a unit that needs no prices. */
  weight: z.number(),
});
export type CheckedOutcome = z.infer<typeof outcomeSchema>;

const ledgerFile = (home: string): string => join(home, 'tuning', 'outcomes.jsonl');

export const recordOutcome = (home: string, line: CheckedOutcome): void => appendJsonLine(ledgerFile(home), line);

/** Oldest first. A run that was resumed counts once, with its last outcome. */
export const readOutcomes = (home: string): CheckedOutcome[] => [
  ...new Map(readJsonLines(ledgerFile(home), outcomeSchema).map((line) => [line.run, line])).values(),
];
