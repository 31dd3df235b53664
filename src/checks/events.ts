// The events that record a run's checks. The `verify` feature emits them, and any feature may read them.
import * as z from 'zod';
import type { RunEvent } from '../core/events.ts';
import { defineEvent } from '../core/feature.ts';
import type { RunState } from '../core/state.ts';
import type { CommandEnd } from '../core/workspace.ts';
import { parseDuration } from '../util/duration.ts';
import { formatList, oneLine, pluralize } from '../util/text.ts';

const strings = z.array(z.string());

const checkSchema = z.object({
  command: z.string(),
  step: z.number(),
  /** True for the check that runs before the work starts. */
  isFirst: z.boolean(),
  passed: z.boolean(),
  result: z.string(),
  lastLine: z.string(),
  /** The reference to the check's stored output. */
  ref: z.string(),
  /** A digest of the files as the check left them. */
  files: z.string(),
  /** A digest of the check's output, without timings. */
  gist: z.string(),
  /** How many times in a row the model has finished without changing anything. Some attempts count as a fraction. */
  idleFinishes: z.number(),
  /** Absent if the tests could not be counted. */
  tests: z.object({ passed: z.number(), failed: z.number(), skipped: z.number() }).optional(),
  /** The ids of the first few failing tests. */
  failing: strings.optional(),
  /** Every failing test also failed at the start. */
  hasOnlyKnownFailures: z.boolean().optional(),
  /** Tests that have failed and then passed on the same files. */
  flaky: strings.optional(),
  /** Why the tests, or some of them, were not counted. */
  uncounted: z.string().optional(),
});
export type CheckRecord = z.infer<typeof checkSchema>;

export const checkFinished = defineEvent(
  'verify/checked',
  checkSchema,
  ({ isFirst, passed, result, lastLine, failing = [] }) => {
    const detail = failing.length ? formatList(failing, 3) : lastLine;
    const why = `(${result})${detail ? `: ${oneLine(detail, 300)}` : '.'}`;
    if (!isFirst) return passed ? 'The check passed.' : `The check failed ${why}`;
    return passed
      ? 'The check already passes, so only a new test can prove the work.'
      : `The check fails at the start ${why}`;
  },
);

export const isFailedFirstCheck = (event: RunEvent): boolean =>
  checkFinished.is(event) && event.data.isFirst && !event.data.passed;

const startingPointSchema = z.object({
  /** When the first check ended. */
  at: z.number(),
  /** The files that the first check wrote. They are the check's output, not the run's work. */
  generated: strings,
  /** The ignored paths at the start. Absent if they are unknown. */
  ignored: strings.optional(),
  /** The git commit at the start. Absent if it is unknown. */
  head: z.string().optional(),
});
export type CheckStartingPoint = z.infer<typeof startingPointSchema>;
export const startingPointRecorded = defineEvent('verify/began', startingPointSchema);

/** A run of `command` that later runs are compared with. `files` is a digest of the files that it ran on. */
const baselineSchema = z.object({
  command: z.string(),
  files: z.string(),
  ref: z.string(),
  end: z.custom<CommandEnd>(),
});
export type CheckBaseline = z.infer<typeof baselineSchema>;
export const baselineMeasured = defineEvent('verify/measured', baselineSchema);

/** A change to the tests, their configuration or a dependency. A reviewer or the user must accept it. */
const concernSchema = z.object({
  paths: strings,
  what: z.string(),
  /** Equal for equal changes, so that each needs to be accepted only once. */
  digest: z.string(),
});
export type ReviewConcern = z.infer<typeof concernSchema>;

const proofSchema = z.object({
  proved: z.boolean(),
  /** The tests that fail on the starting code and pass on the final code. */
  tests: strings,
  /** Why the work is not proved. Absent if it is proved. */
  why: z.string().optional(),
});
export type Proof = z.infer<typeof proofSchema>;

export const unproved = (why: string): Proof => ({ proved: false, tests: [], why });

export function formatProof({ proved, tests, why }: Proof): string {
  if (!proved) return `No test proves the work: ${why}.`;
  if (!tests.length) return 'Proved: the check fails on the starting code, and passes now.';
  const subject = tests.length > 1 ? `${pluralize(tests.length, 'test')} that fail` : '1 test that fails';
  return `Proved by ${subject} on the starting code: ${oneLine(formatList(tests, 5), 600)}`;
}

const judgementSchema = z.object({
  /** A digest of everything that the judgement depends on. */
  key: z.string(),
  concerns: z.array(concernSchema),
  proof: proofSchema,
  /** Further remarks for the user and the reviewer. */
  notes: strings,
  /** Ignored files that the run made, and without which the check fails. */
  neededIgnored: strings,
});
export type CheckJudgement = z.infer<typeof judgementSchema>;
export const workJudged = defineEvent('verify/judged', judgementSchema);

const reviewSchema = z.object({
  step: z.number(),
  /** The key of the judgement that was reviewed. */
  key: z.string(),
  concerns: z.array(concernSchema),
  verdict: z.enum(['accepted', 'rejected', 'undecided']),
  /** "the reviewer", or the name of whoever decided instead. */
  by: z.string(),
  reason: z.string(),
});
export type ConcernReview = z.infer<typeof reviewSchema>;
export const concernsReviewed = defineEvent('verify/reviewed', reviewSchema, ({ concerns, verdict, by, reason }) => {
  const what = `${pluralize(concerns.length, 'change')} to what judges the work`;
  const outcome = verdict === 'undecided' ? `No verdict on ${what}` : `${what}, ${verdict} by ${by}`;
  return reason ? `${outcome}: ${oneLine(reason, 300)}` : `${outcome}.`;
});

/** Every process that the model's commands left running was ended, so none can change a file or answer a check. */
export const commandsEnded = defineEvent('verify/ended-commands', z.null());

/** The check's time limit. It also applies to commands that act as a check, such as a feature's or a graph node's. */
export const checkTimeoutMs = ({ settings }: Readonly<RunState>): number =>
  parseDuration(String(settings.verifyTimeout));
