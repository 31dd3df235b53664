// The check's row in the run's report: its last result, and what that does and does not prove.
import { type CheckRecord, formatProof, unproved } from '../../../checks/events.ts';
import type { Json } from '../../../util/json.ts';
import { formatList, oneLine, pluralize } from '../../../util/text.ts';
import { openConcerns, type VerifyState } from './state.ts';

export function formatTestCounts({ tests, failing = [], uncounted }: CheckRecord): string {
  if (!tests) return `Tests were not counted${uncounted ? ` (${uncounted})` : ''}, so the exit code decided.`;
  const counts = [
    `${pluralize(tests.passed, 'test')} passed`,
    tests.skipped && `${tests.skipped} skipped`,
    tests.failed && `${tests.failed} failed: ${oneLine(formatList(failing, 5), 600)}`,
  ];
  return `${counts.filter(Boolean).join(', ')}.${uncounted ? ` Some were not counted (${uncounted}).` : ''}`;
}

export function buildCheckReport(own: Readonly<VerifyState>): { label: string; text: string; value: Json } | undefined {
  const { lastCheck, hasActed, flaky } = own;
  if (!lastCheck) return undefined;
  const { command, step, result, lastLine, tests, failing } = lastCheck;
  const judgement = lastCheck.passed && !hasActed ? own.judgement : undefined;
  const hasOpenConcerns = judgement !== undefined && openConcerns(own).length > 0;
  const passed = lastCheck.passed && !hasActed && !hasOpenConcerns;
  const whyUnproved = hasOpenConcerns
    ? 'changes to what judges it have not been accepted'
    : 'the check has not passed on it';
  const proof = passed && judgement ? judgement.proof : unproved(whyUnproved);

  let when = step ? `at step ${step}` : 'at the start';
  if (hasActed) when += ', and has not run since the last changes';
  const knownFailuresNote = lastCheck.passed
    ? 'Those failed at the start too, which --known-failures allows. Whatever the check would run after them has not run.'
    : 'Only tests that failed at the start still fail. If they are no part of the task, resume with --known-failures.';
  const lines = [
    `${oneLine(command, 100)}: ${lastCheck.passed ? 'passed' : `failed (${result})`} ${when}`,
    !lastCheck.isFirst && formatTestCounts(lastCheck),
    lastCheck.hasOnlyKnownFailures && knownFailuresNote,
    flaky.length > 0 && `Flaky, having failed and then passed on the same files: ${formatList(flaky, 5)}`,
    judgement && formatProof(proof),
    ...(judgement?.notes ?? []),
  ];
  const value = {
    command,
    passed,
    step,
    result,
    lastLine,
    tests,
    failing,
    flaky,
    proof,
    notes: judgement?.notes ?? [],
  };
  return { label: 'Check', text: lines.filter(Boolean).join('\n'), value };
}
