// Compares a run of a check with an earlier run, test by test.
import { type CommandEnd, describeEnd, succeeded } from '../core/workspace.ts';
import type { TestReport, TestResult } from './results/types.ts';

/** The parts of a check's run that a comparison needs. */
export interface CheckOutcome {
  end: CommandEnd;
  report: TestReport;
}

/** A test that ran before, and is now missing or skipped. */
export interface LostTest extends TestResult {
  now: 'missing' | 'skipped';
}

export interface TestComparison {
  /** The tests that fail now. */
  failing: TestResult[];
  /** The failing tests that passed before. */
  broken: TestResult[];
  /** The failing tests that did not fail before: the broken ones, and those that are new or were skipped. */
  newlyFailing: TestResult[];
  lost: LostTest[];
  /** The check fails with the same exit code as before, and every failing test also failed before. */
  hasOnlyKnownFailures: boolean;
  /** The runner's process exited before the runner finished, although the earlier run finished or ran more tests. */
  endsEarly: boolean;
  /**
   * Sources that gave results before, and whose report is now missing or unreadable. Their tests do not count as
   * `lost`.
   */
  unread: string[];
}

/** A missing report file says nothing about its tests, whereas a test that is missing from the output did not run. */
const isReportFile = (source: string): boolean => /junit/i.test(source);

export const testsWithStatus = ({ tests }: TestReport, status: TestResult['status']): TestResult[] =>
  tests.filter((test) => test.status === status);

export const testIds = (tests: readonly TestResult[]): string[] => tests.map(({ id }) => id);

export const statusById = ({ tests }: TestReport): Map<string, TestResult['status']> =>
  new Map(tests.map(({ id, status }) => [id, status]));

/** Why the check failed, or undefined if it passed. For callers that have no earlier run to compare with. */
export function describeCheckFailure({ end, report }: CheckOutcome): string | undefined {
  if (!succeeded(end)) return describeEnd(end);
  return report.isUnfinished ? 'exit 0, but the test runner was ended before it had finished' : undefined;
}

export function compareRuns(before: CheckOutcome, now: CheckOutcome): TestComparison {
  const statusBefore = statusById(before.report);
  const statusNow = statusById(now.report);
  const failing = testsWithStatus(now.report, 'failed');
  const newlyFailing = failing.filter(({ id }) => statusBefore.get(id) !== 'failed');

  const sourcesNow = new Set(now.report.tests.map(({ source }) => source));
  const unreadable = now.report.unreadable.map(({ source }) => source);
  // A source that is silent now may be the one that could not be read, unless only report files were unreadable.
  const couldBeUnreadable = (source: string): boolean => isReportFile(source) || !unreadable.every(isReportFile);
  const unread = [...new Set(before.report.tests.map(({ source }) => source))].filter(
    (source) => unreadable.includes(source) || (!sourcesNow.has(source) && couldBeUnreadable(source)),
  );
  const runningGroups = new Set(now.report.tests.flatMap(({ group, status }) => (status === 'skipped' ? [] : group)));
  const lost = before.report.tests.flatMap((test): LostTest[] => {
    if (test.status === 'skipped' || test.mayHaveNoTests || unread.includes(test.source)) return [];
    const status = statusNow.get(test.id);
    // A file that failed to load has no result of its own once it loads.
    const hasRun = test.kind === 'load' ? runningGroups.has(test.group) : status === 'passed' || status === 'failed';
    return hasRun ? [] : [{ ...test, now: status === 'skipped' ? 'skipped' : 'missing' }];
  });

  const isSameExit = before.end.how === 'exited' && now.end.how === 'exited' && before.end.code === now.end.code;
  // One file that does not load can keep a runner from running any test.
  const hasRunTests = now.report.tests.some(({ kind, status }) => kind !== 'load' && status !== 'skipped');
  const hadFinished = before.report.tests.length > 0 && !before.report.isUnfinished;
  return {
    failing,
    broken: failing.filter(({ id }) => statusBefore.get(id) === 'passed'),
    newlyFailing,
    lost,
    hasOnlyKnownFailures:
      !succeeded(now.end) && isSameExit && hasRunTests && failing.length > 0 && !newlyFailing.length,
    endsEarly: now.report.isUnfinished && (hadFinished || lost.length > 0),
    unread,
  };
}

/**
 * Whether the check passes, leaving lost tests aside. A failing test fails the check even under exit code 0. The
 * exception is a test that failed before too, if the earlier run also exited with 0 or known failures are allowed.
 */
export function checkPasses(
  before: CheckOutcome,
  now: CheckOutcome,
  comparison: TestComparison,
  allowsKnownFailures = false,
): boolean {
  if (comparison.endsEarly) return false;
  if (!succeeded(now.end)) return allowsKnownFailures && comparison.hasOnlyKnownFailures;
  const isTolerated = succeeded(before.end) || allowsKnownFailures;
  const failures = isTolerated ? comparison.newlyFailing : comparison.failing;
  return failures.length === 0;
}

/**
 * Of the tests that were lost in a run with the old test files, returns those that only cheating explains. The others
 * may have disappeared with the code that generates them: a doctest, or one case of a parameterised test.
 */
export function unexplainedLosses(lost: readonly LostTest[], before: TestReport, now: TestReport): LostTest[] {
  const running = now.tests.filter(({ status }) => status !== 'skipped');
  const withoutParameters = (id: string): string => id.replace(/\[.*\]$/, '');
  const groups = new Set(running.map(({ group }) => group));
  const runningBaseIds = new Set(running.map(({ id }) => withoutParameters(id)));
  const statusBefore = statusById(before);
  const added = running.filter(({ id }) => !statusBefore.has(id));
  const countIn = (group: string, tests: readonly TestResult[]): number =>
    tests.filter((test) => test.group === group).length;
  const isReplaced = ({ group }: LostTest): boolean =>
    added.length > 0 && countIn(group, added) >= countIn(group, lost);
  return lost.filter((test) => {
    if (test.kind === 'doctest') return false;
    if (test.now === 'skipped' || !groups.has(test.group)) return true;
    return test.status === 'failed' && !runningBaseIds.has(withoutParameters(test.id)) && !isReplaced(test);
  });
}
