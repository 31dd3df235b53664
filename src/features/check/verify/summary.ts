// Turns one run of the check into the record that the journal stores.

import { testIds, testsWithStatus } from '../../../checks/compare-runs.ts';
import type { CheckRecord } from '../../../checks/events.ts';
import { checkTimeoutMs } from '../../../checks/events.ts';
import type { CheckOptions, CheckRun } from '../../../checks/run-check.ts';
import type { FileTree } from '../../../core/snapshots.ts';
import { succeeded } from '../../../core/workspace.ts';
import { stripTimings } from '../../../util/output.ts';
import { firstErrorLine } from '../../../util/text.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import { digestOfTree } from '../../../workspace/snapshots/digest.ts';
import * as prompts from './prompts.ts';
import type { VerifyContext } from './state.ts';

const MAX_RECORDED_TESTS = 50;
/** Stands for the digest of the files if the workspace has no snapshots. */
export const UNKNOWN_FILES = 'unknown';

export const filesDigest = (tree: FileTree | undefined): string => digestOfTree(tree) ?? UNKNOWN_FILES;

export const checkOptions = (command: string, { run }: VerifyContext): CheckOptions => ({
  command,
  timeoutMs: checkTimeoutMs(run),
  label: 'Checking',
  startCommand: run.terms?.setup,
});

/** The record of a first check, which passes by its exit code alone. The final check overrides what differs. */
export function summarizeCheck(
  command: string,
  checkRun: CheckRun,
  files: FileTree | undefined,
  { run, settings }: VerifyContext,
): CheckRecord {
  const { ref, end, output, report } = checkRun;
  const passed = testsWithStatus(report, 'passed');
  const failed = testsWithStatus(report, 'failed');
  const skipped = testsWithStatus(report, 'skipped');
  const flaky = testIds(report.tests.filter(({ isFlaky }) => isFlaky));
  const result = prompts.describeResult(end, settings.verifyTimeout);
  return {
    command,
    step: run.answer === undefined ? run.steps : run.snapshotStep,
    isFirst: true,
    passed: succeeded(end),
    result: checkRun.command === command ? result : `${checkRun.command} failed: ${result}`,
    lastLine: firstErrorLine(output, 120),
    ref,
    files: filesDigest(files),
    gist: digestOf(stripTimings(output)),
    idleFinishes: 0,
    ...(report.tests.length > 0 && {
      tests: { passed: passed.length, failed: failed.length, skipped: skipped.length },
      failing: testIds(failed).slice(0, MAX_RECORDED_TESTS),
    }),
    ...(flaky.length > 0 && { flaky }),
    ...(report.unreadable.length > 0 && {
      uncounted: report.unreadable
        .map(({ why }) => why)
        .slice(0, 3)
        .join('; '),
    }),
  };
}
