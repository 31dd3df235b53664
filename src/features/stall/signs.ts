// Counts the signs that a model is getting nowhere, one step at a time.
import type { Call } from '../../core/context.ts';
import { findErrorLines, stripTimings } from '../../util/output.ts';
import { lastLine, oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

/** A cycle is noticed only if three rounds of it fit into this many steps. */
const MAX_REMEMBERED_STEPS = 60;
const LONG_WAIT_MS = 30_000;

/** For each sign, the count at which the model is warned and the count at which the run ends as stuck. */
export const THRESHOLDS = {
  /** Steps in a row whose calls have been made twice before, with the same results. */
  circling: { warn: 2, stuck: 7 },
  /** Steps in a row in which every call failed. */
  failing: { warn: 5, stuck: 20 },
  /** Steps in a row whose calls have been made twice before, with any results. */
  repeating: { warn: 25, stuck: 75 },
  /** How often one edit has been made and undone, with no new edit in between. */
  undoing: { warn: 4, stuck: 8 },
  /** Steps in a row that edited nothing, and whose results had all been seen before. */
  idling: { warn: 15, stuck: 40 },
};

export type StallSign = keyof typeof THRESHOLDS;

/** What is remembered of a step, to compare later ones with. */
interface StepTrace {
  callsDigest: string;
  callsAndResultsDigest: string;
  resultDigests: string[];
  editDigests: string[];
  /** The step as it is listed in a warning to the model. */
  description: string;
  allCallsFailed: boolean;
  /** An output names an error, whatever its exit code. */
  mentionsError: boolean;
}

export interface SignCounts {
  counts: Record<StallSign, number>;
  recentSteps: StepTrace[];
}

export const emptySignCounts = (): SignCounts => ({
  counts: { circling: 0, repeating: 0, failing: 0, undoing: 0, idling: 0 },
  recentSteps: [],
});

/** The counts after one more step, which made these calls and took `durationMs`. */
export function countSigns(before: SignCounts, calls: readonly Call[], durationMs: number): SignCounts {
  const { counts, recentSteps } = before;
  const trace = traceStep(calls);
  const weight = stepWeight(calls, durationMs);
  const timesCalled = recentSteps.filter(({ callsDigest }) => callsDigest === trace.callsDigest).length;
  // A new call that can write and succeeds may have effects that its output does not show.
  const mayBeWorking = timesCalled === 0 && !trace.allCallsFailed && calls.some(({ started }) => !started?.readOnly);
  return {
    counts: {
      circling: countCircling(before, trace, weight),
      failing: trace.allCallsFailed ? counts.failing + weight : 0,
      repeating: timesCalled > 1 ? counts.repeating + weight : 0,
      undoing: countUndoing(before, trace),
      idling: countIdling(before, trace, weight, mayBeWorking),
    },
    recentSteps: [...recentSteps, trace].slice(-MAX_REMEMBERED_STEPS),
  };
}

/** Waiting looks the same every time, so it takes many more such steps to make a stall. */
function stepWeight(calls: readonly Call[], durationMs: number): number {
  if (!calls.every(isWait)) return 1;
  return durationMs >= LONG_WAIT_MS ? 0.05 : 0.15;
}

const isWait = ({ started }: Call): boolean =>
  started?.tool === 'job' || /(?:^|[\s;&|(])sleep \d/.test(String(started?.input.command ?? ''));

function countCircling({ counts, recentSteps }: SignCounts, trace: StepTrace, weight: number): number {
  const timesSeen = recentSteps.filter((step) => step.callsAndResultsDigest === trace.callsAndResultsDigest).length;
  if (timesSeen === 0) return 0;
  return timesSeen === 1 ? counts.circling : counts.circling + weight;
}

function countUndoing({ counts, recentSteps }: SignCounts, trace: StepTrace): number {
  if (!trace.editDigests.length) {
    const hasRecentEdit = recentSteps.slice(-10).some(({ editDigests }) => editDigests.length > 0);
    return hasRecentEdit ? counts.undoing : 0;
  }
  const wasSeen = (edit: string): boolean => recentSteps.some(({ editDigests }) => editDigests.includes(edit));
  return trace.editDigests.every(wasSeen) ? Math.max(counts.undoing, 1) + 1 : 1;
}

/** A step that `mayBeWorking` can raise the count to a warning, but no further. */
function countIdling(before: SignCounts, trace: StepTrace, weight: number, mayBeWorking: boolean): number {
  const { counts, recentSteps } = before;
  const wasSeen = (result: string): boolean => recentSteps.some(({ resultDigests }) => resultDigests.includes(result));
  if (trace.editDigests.length || !trace.resultDigests.every(wasSeen)) return 0;
  const ceiling = mayBeWorking ? Math.max(counts.idling, THRESHOLDS.idling.warn) : Infinity;
  return Math.min(counts.idling + weight, ceiling);
}

function traceStep(calls: readonly Call[]): StepTrace {
  const resultDigests = calls.map(({ result }) => digestOf(stripTimings(result?.text ?? '')));
  const callsText = calls
    .map(({ name, arguments: args, started }) => (started ? started.tool + JSON.stringify(started.input) : name + args))
    .join();
  return {
    callsDigest: digestOf(callsText),
    callsAndResultsDigest: digestOf(`${callsText} ${resultDigests.join()}`),
    resultDigests,
    editDigests: calls.flatMap(digestEdit),
    description: calls.slice(0, 3).map(describeCall).join('; '),
    mentionsError: calls.some(({ result }) => findErrorLines(result?.text ?? '', 1).length > 0),
    allCallsFailed: calls.every(({ result }) => result?.status !== 'ok'),
  };
}

const describeCall = ({ name, arguments: args, result }: Call): string =>
  `${name} ${oneLine(args, 100)} → ${lastLine(result?.text ?? '', 80)}`;

/**
 * Empty unless the call edited a file. The old and new text are sorted, so an edit and its undoing have the same
 * digest.
 */
function digestEdit({ started, result }: Call): string[] {
  if (result?.status !== 'ok' || (started?.tool !== 'edit' && started?.tool !== 'write')) return [];
  const { path, old_string, new_string, content } = started.input;
  return [digestOf(JSON.stringify([path, content, [old_string, new_string].sort()]))];
}
