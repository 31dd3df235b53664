// How runs have used memory: a line for each, which outlasts the run's own journal. Of a run's lines the last counts.
import { join } from 'node:path';
import * as z from 'zod';
import { appendLine, readLines } from '../workspace/process/ledger.ts';

const line = z.object({
  run: z.string(),
  saves: z.number().optional(),
  searches: z.number().optional(),
  tokens: z.number().optional(),
  lesson: z.string().optional(),
  /** Absent unless the run had a check and came to an end. */
  hasPassed: z.boolean().optional(),
  /** Up to which event lessons have been drawn, and what that took. */
  learnt: z
    .object({ seq: z.number(), lessons: z.number(), tokens: z.number(), cost: z.number().optional() })
    .optional(),
});
export type Line = z.infer<typeof line>;

const fileIn = (home: string): string => join(home, 'memory', 'ledger.jsonl');

export const record = (home: string, facts: Line): void => appendLine(fileIn(home), facts);

export function ledgerOf(home: string): Map<string, Line> {
  const runs = new Map<string, Line>();
  for (const each of readLines(fileIn(home), line)) runs.set(each.run, { ...runs.get(each.run), ...each });
  return runs;
}

export function statsOf(home: string) {
  const runs = [...ledgerOf(home).values()];
  const sum = (lines: Line[], value: (line: Line) => number | undefined): number =>
    lines.reduce((total, each) => total + (value(each) ?? 0), 0);
  function group(hasLesson: boolean): { checked: number; passed: number; meanTokens?: number } {
    const checked = runs.filter(({ lesson, hasPassed }) => hasPassed !== undefined && Boolean(lesson) === hasLesson);
    const meanTokens = checked.length ? Math.round(sum(checked, ({ tokens }) => tokens) / checked.length) : undefined;
    return { checked: checked.length, passed: checked.filter(({ hasPassed }) => hasPassed).length, meanTokens };
  }
  return {
    runs: runs.length,
    saved: runs.filter(({ saves }) => saves).length,
    searched: runs.filter(({ searches }) => searches).length,
    withLesson: group(true),
    withoutLesson: group(false),
    learning: {
      runs: runs.filter(({ learnt }) => learnt).length,
      lessons: sum(runs, ({ learnt }) => learnt?.lessons),
      tokens: sum(runs, ({ learnt }) => learnt?.tokens),
      cost: sum(runs, ({ learnt }) => learnt?.cost),
    },
  };
}
