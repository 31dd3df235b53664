// The ledger of how runs used memory, which outlasts their journals. A run may append several lines: later fields win.
import { join } from 'node:path';
import * as z from 'zod';
import { appendJsonLine, readJsonLines } from '../workspace/files/json-lines.ts';

const lineSchema = z.object({
  run: z.string(),
  saves: z.number().optional(),
  searches: z.number().optional(),
  tokens: z.number().optional(),
  /** The path of the lesson that the run was given. */
  lesson: z.string().optional(),
  /** Absent unless the run had a check and came to an end. */
  hasPassed: z.boolean().optional(),
  /** The last event that lessons were drawn from, how many were drawn, and what that cost. */
  learnt: z
    .object({ seq: z.number(), lessons: z.number(), tokens: z.number(), cost: z.number().optional() })
    .optional(),
});
export type MemoryLedgerLine = z.infer<typeof lineSchema>;

const ledgerFile = (home: string): string => join(home, 'memory', 'ledger.jsonl');

export const recordMemoryUse = (home: string, line: MemoryLedgerLine): void => appendJsonLine(ledgerFile(home), line);

/** Each run's lines, merged, by the run's id. */
export function readMemoryLedger(home: string): Map<string, MemoryLedgerLine> {
  const runs = new Map<string, MemoryLedgerLine>();
  for (const each of readJsonLines(ledgerFile(home), lineSchema))
    runs.set(each.run, { ...runs.get(each.run), ...each });
  return runs;
}

export function readMemoryStats(home: string) {
  const runs = [...readMemoryLedger(home).values()];
  const sum = (lines: MemoryLedgerLine[], value: (line: MemoryLedgerLine) => number | undefined): number =>
    lines.reduce((total, each) => total + (value(each) ?? 0), 0);
  function checkedRunStats(hasLesson: boolean): { checked: number; passed: number; meanTokens?: number } {
    const checked = runs.filter(({ lesson, hasPassed }) => hasPassed !== undefined && Boolean(lesson) === hasLesson);
    const meanTokens = checked.length ? Math.round(sum(checked, ({ tokens }) => tokens) / checked.length) : undefined;
    return { checked: checked.length, passed: checked.filter(({ hasPassed }) => hasPassed).length, meanTokens };
  }
  return {
    runs: runs.length,
    saved: runs.filter(({ saves }) => saves).length,
    searched: runs.filter(({ searches }) => searches).length,
    withLesson: checkedRunStats(true),
    withoutLesson: checkedRunStats(false),
    learning: {
      runs: runs.filter(({ learnt }) => learnt).length,
      lessons: sum(runs, ({ learnt }) => learnt?.lessons),
      tokens: sum(runs, ({ learnt }) => learnt?.tokens),
      cost: sum(runs, ({ learnt }) => learnt?.cost),
    },
  };
}
