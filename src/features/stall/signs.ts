// Counting the signs that a model is getting nowhere, one step at a time.
import type { Call } from '../../core/context.ts';
import { errorLines, steady } from '../../util/output.ts';
import { lastLine, oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

/** Steps that are remembered, which is also the longest cycle that is noticed, three times over. */
const MEMORY = 60;
const LONG_WAIT_MS = 30_000;

/** For each sign, the count at which the model is warned and that at which the run is stuck. */
export const LIMITS = {
  /** Steps in a row that have each been made twice before, with the same results. */
  circling: { warn: 2, stuck: 7 },
  /** Steps in a row in which every call failed. */
  failing: { warn: 5, stuck: 20 },
  /** Steps in a row that have each been made twice before, whatever came of them. */
  repeating: { warn: 25, stuck: 75 },
  /** How often one edit has been made and undone, with no new edit in between. */
  undoing: { warn: 4, stuck: 8 },
  /** Steps in a row that edited nothing, and whose results had all been seen before. */
  idling: { warn: 15, stuck: 40 },
};

export type Sign = keyof typeof LIMITS;

interface Trace {
  asked: string;
  step: string;
  results: string[];
  edits: string[];
  /** For the model to read. */
  tried: string;
  hasFailed: boolean;
  /** Whatever its exit code, its output names an error. */
  complains: boolean;
}

export interface Signs {
  counts: Record<Sign, number>;
  recent: Trace[];
}

export const noSigns = (): Signs => ({
  counts: { circling: 0, repeating: 0, failing: 0, undoing: 0, idling: 0 },
  recent: [],
});

export function afterStep({ counts, recent }: Signs, calls: readonly Call[], ms: number): Signs {
  const trace = traceOf(calls);
  const before = recent.filter(({ step }) => step === trace.step).length;
  const isOldNews =
    !trace.edits.length && trace.results.every((result) => recent.some(({ results }) => results.includes(result)));
  const timesAsked = recent.filter(({ asked }) => asked === trace.asked).length;
  const isUndo = trace.edits.every((edit) => recent.some(({ edits }) => edits.includes(edit)));
  const undoing = isUndo ? Math.max(counts.undoing, 1) + 1 : 1;
  // What succeeds and has not been tried before may be working where nobody sees it. That earns a warning at most.
  const mayBeWork = !timesAsked && !trace.hasFailed && calls.some(({ started }) => !started?.readOnly);
  // Waiting looks the same every time, so it takes much more of it to make a stall.
  const weight = calls.every(isWait) ? (ms >= LONG_WAIT_MS ? 0.05 : 0.15) : 1;
  return {
    counts: {
      circling: before ? counts.circling + (before > 1 ? weight : 0) : 0,
      failing: trace.hasFailed ? counts.failing + weight : 0,
      repeating: timesAsked > 1 ? counts.repeating + weight : 0,
      undoing: trace.edits.length ? undoing : recent.slice(-10).some(({ edits }) => edits.length) ? counts.undoing : 0,
      idling: isOldNews
        ? Math.min(counts.idling + weight, mayBeWork ? Math.max(counts.idling, LIMITS.idling.warn) : Infinity)
        : 0,
    },
    recent: [...recent.slice(1 - MEMORY), trace],
  };
}

const isWait = ({ started }: Call): boolean =>
  started?.tool === 'job' || /(?:^|[\s;&|(])sleep \d/.test(String(started?.input.command ?? ''));

function traceOf(calls: readonly Call[]): Trace {
  const results = calls.map(({ result }) => digestOf(steady(result?.text ?? '')));
  const asked = calls.map(({ name, arguments: written, started }) =>
    started ? started.tool + JSON.stringify(started.input) : name + written,
  );
  const tried = calls
    .slice(0, 3)
    .map(
      ({ name, arguments: written, result }) =>
        `${name} ${oneLine(written, 100)} → ${lastLine(result?.text ?? '', 80)}`,
    );
  return {
    asked: digestOf(`${asked}`),
    step: digestOf(`${asked} ${results}`),
    results,
    edits: calls.flatMap(editOf),
    tried: tried.join('; '),
    complains: calls.some(({ result }) => errorLines(result?.text ?? '', 1).length > 0),
    hasFailed: calls.every(({ result }) => result?.status !== 'ok'),
  };
}

/** An edit and its undoing have the same name. */
function editOf({ started, result }: Call): string[] {
  if (result?.status !== 'ok' || (started?.tool !== 'edit' && started?.tool !== 'write')) return [];
  const { path, old_string, new_string, content } = started.input;
  return [digestOf(JSON.stringify([path, content, [old_string, new_string].sort()]))];
}
