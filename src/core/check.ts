// What all features may know of the run's check: its results, and how long it may take. The feature `verify` runs it.
import * as z from 'zod';
import { milliseconds } from './duration.ts';
import type { RunEvent } from './events.ts';
import { defineEvent } from './feature.ts';
import type { RunState } from './state.ts';

const check = z.object({
  command: z.string(),
  step: z.number(),
  isFirst: z.boolean(),
  passed: z.boolean(),
  result: z.string(),
  lastLine: z.string(),
  /** Of the stored output. */
  ref: z.string(),
  /** Digests of the files as the check left them, and of its output without timings. */
  files: z.string(),
  gist: z.string(),
  idleFinishes: z.number(),
});
export type Check = z.infer<typeof check>;

export const checked = defineEvent('verify/checked', check, ({ isFirst, passed, result, lastLine }) => {
  const why = `(${result})${lastLine ? `: ${lastLine}` : '.'}`;
  if (!isFirst) return passed ? 'The check passed.' : `The check failed ${why}`;
  return passed ? 'The check already passes, so it will not prove the work.' : `The check fails at the start ${why}`;
});

export const failsAtFirst = (event: RunEvent): boolean => checked.is(event) && event.data.isFirst && !event.data.passed;

/** In milliseconds. It holds for whatever stands in for the check too, such as a feature's or a node's. */
export const checkTimeOf = ({ settings }: Readonly<RunState>): number => milliseconds(String(settings.verifyTimeout));
