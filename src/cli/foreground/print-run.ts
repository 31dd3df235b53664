// Printing a run: its progress while it works, and at its end the answer, the report and the exit code.

import { summarizesChildren } from '../../core/driver.ts';
import type { RunOutcome } from '../../core/events.ts';
import type { RunResult } from '../../runs/tail.ts';
import type { RunListener } from '../../runtime/contracts.ts';
import { buildReport, formatReport } from '../../views/report.ts';
import { createLiveTimeline } from '../../views/timeline.ts';
import type { Flags } from '../flags.ts';
import { print, printJson, printStderr } from '../output.ts';

export function createProgressPrinter({ json }: Flags): RunListener {
  if (json)
    return (event, state) => {
      const isChildRun = Boolean(state.terms);
      if (!isChildRun) printJson(event);
    };
  const formatEvent = createLiveTimeline();
  return (event, state, features) => {
    const line = formatEvent(event, state, features);
    if (line) printStderr(line);
  };
}

/** Prints the answer and the report, and sets the exit code. */
export function printResult({ state, features }: RunResult, { json }: Flags): void {
  // The answer of a driver such as eval is a summary of its child runs, which is wanted even if the run failed.
  const isSummary = summarizesChildren(features, state);
  const outcome = state.ending?.outcome;
  const hasAnswer = outcome === 'done' || (isSummary && outcome === 'failed' && Boolean(state.answer));
  if (!json && hasAnswer) print(state.answer ?? '');
  if (json && isSummary) {
    const report = buildReport(state, features);
    const findings = report.findings[state.driver] as object;
    printJson({ type: `${state.driver}/report`, id: report.id, outcome: report.outcome, ...findings });
  }
  printStderr(`\n${formatReport(state, features)}`);
  process.exitCode = exitCodeOf(state.ending);
}

function exitCodeOf(ending: RunOutcome | undefined): number {
  if (ending?.cause === 'settings' || ending?.cause === 'busy') return 2;
  return { done: 0, failed: 1, paused: 3, interrupted: 130 }[ending?.outcome ?? 'failed'];
}
