// What a run records of its check, for every feature to read. The feature `verify` makes these events.
import * as z from 'zod';
import type { RunEvent } from '../core/events.ts';
import { defineEvent } from '../core/feature.ts';
import type { RunState } from '../core/state.ts';
import type { CommandEnd } from '../core/workspace.ts';
import { milliseconds } from '../util/duration.ts';
import { count, listed, oneLine } from '../util/text.ts';

const strings = z.array(z.string());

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
  /** Absent if the tests could not be counted. */
  tests: z.object({ passed: z.number(), failed: z.number(), skipped: z.number() }).optional(),
  /** The first of the tests that fail. */
  failing: strings.optional(),
  /** No test fails but those that failed at the start. */
  hasOnlyKnownFailures: z.boolean().optional(),
  /** Tests that have failed and then passed on the same files. */
  flaky: strings.optional(),
  /** Why the tests, or some of them, were not counted. */
  uncounted: z.string().optional(),
});
export type Check = z.infer<typeof check>;

export const checked = defineEvent('verify/checked', check, ({ isFirst, passed, result, lastLine, failing = [] }) => {
  const detail = failing.length ? listed(failing, 3) : lastLine;
  const why = `(${result})${detail ? `: ${oneLine(detail, 300)}` : '.'}`;
  if (!isFirst) return passed ? 'The check passed.' : `The check failed ${why}`;
  return passed
    ? 'The check already passes, so only a new test can prove the work.'
    : `The check fails at the start ${why}`;
});

export const failsAtFirst = (event: RunEvent): boolean => checked.is(event) && event.data.isFirst && !event.data.passed;

const start = z.object({
  /** When the first check ended. */
  at: z.number(),
  /** The files that the first check wrote, which are its output and not the work. */
  generated: strings,
  /** What was ignored then, and git's commit. Absent where that is not known. */
  ignored: strings.optional(),
  head: z.string().optional(),
});
export type StartingPoint = z.infer<typeof start>;
export const began = defineEvent('verify/began', start);

/** A run of `command` on the files with the digest `files`, with which later runs are compared. */
const baseline = z.object({ command: z.string(), files: z.string(), ref: z.string(), end: z.custom<CommandEnd>() });
export type Baseline = z.infer<typeof baseline>;
export const measured = defineEvent('verify/measured', baseline);

/** A change to what judges the work, which does not stand until a reviewer or the user accepts it. */
const concern = z.object({
  paths: strings,
  what: z.string(),
  /** The same for the same change, so that it is accepted once. */
  digest: z.string(),
});
export type Concern = z.infer<typeof concern>;

const proof = z.object({
  proved: z.boolean(),
  /** Those that fail on the starting code and pass on the final code. */
  tests: strings,
  /** If it is not proved. */
  why: z.string().optional(),
});
export type Proof = z.infer<typeof proof>;

export const unproved = (why: string): Proof => ({ proved: false, tests: [], why });

const judgement = z.object({
  /** A digest of all that it rests on. */
  key: z.string(),
  concerns: z.array(concern),
  proof,
  /** What the user, and a reviewer, should know besides. */
  notes: strings,
  /** Ignored files of the run's, without which the check fails. */
  neededIgnored: strings,
});
export type Judgement = z.infer<typeof judgement>;
export const judged = defineEvent('verify/judged', judgement);

const review = z.object({
  step: z.number(),
  /** Of the judgement. */
  key: z.string(),
  concerns: z.array(concern),
  verdict: z.enum(['accepted', 'rejected', 'undecided']),
  /** "the reviewer", or who answered in its place. */
  by: z.string(),
  reason: z.string(),
});
export type Review = z.infer<typeof review>;
export const reviewed = defineEvent('verify/reviewed', review, ({ concerns, verdict, by, reason }) => {
  const what = `${count(concerns.length, 'change')} to what judges the work`;
  const outcome = verdict === 'undecided' ? `No verdict on ${what}` : `${what}, ${verdict} by ${by}`;
  return reason ? `${outcome}: ${oneLine(reason, 300)}` : `${outcome}.`;
});

/** All that the model's commands had left running has been ended, so that none of it can touch the files or answer a check. */
export const endedCommands = defineEvent('verify/ended-commands', z.null());

/** In milliseconds. It holds for whatever stands in for the check too, such as a feature's or a node's. */
export const checkTimeOf = ({ settings }: Readonly<RunState>): number => milliseconds(String(settings.verifyTimeout));
