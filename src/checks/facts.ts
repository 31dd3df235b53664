// Comparing a run of a check with an earlier one, test by test.
import { type CommandEnd, describeEnd, succeeded } from '../core/workspace.ts';
import type { TestReport, TestResult } from './results/types.ts';

/** A run of a check, as far as comparing needs it. */
export interface CheckOutcome {
  end: CommandEnd;
  report: TestReport;
}

/** A test that ran before, and is now missing or skipped. */
export interface LostTest extends TestResult {
  now: 'missing' | 'skipped';
}

export interface Facts {
  /** The tests that fail now. */
  failing: TestResult[];
  /** Those of them that passed before. */
  broken: TestResult[];
  /** Those of them that did not fail before: the broken ones, and new ones. */
  newlyFailing: TestResult[];
  lost: LostTest[];
  /** The check fails as it did before, with no failing test but those that failed then. */
  hasOnlyKnownFailures: boolean;
  /** The runner's process ended before the runner had finished, which it did not before. */
  endsEarly: boolean;
  /** Sources of results that gave some before, and whose report is now missing or unreadable. Their tests are not `lost`. */
  unread: string[];
}

/** These are files that a runner writes. A missing one says nothing of the tests, unlike silence on the output. */
const isReportFile = (source: string): boolean => /junit/i.test(source);

export const withStatus = ({ tests }: TestReport, status: TestResult['status']): TestResult[] =>
  tests.filter((test) => test.status === status);

export const idsOf = (tests: readonly TestResult[]): string[] => tests.map(({ id }) => id);

export const statusesOf = ({ tests }: TestReport): Map<string, TestResult['status']> =>
  new Map(tests.map(({ id, status }) => [id, status]));

/** Why a run of a check fails, if it does, where there is no earlier run to compare it with. */
export function failureOf({ end, report }: CheckOutcome): string | undefined {
  if (!succeeded(end)) return describeEnd(end);
  return report.isUnfinished ? 'exit 0, but the test runner was ended before it had finished' : undefined;
}

export function compareRuns(before: CheckOutcome, now: CheckOutcome): Facts {
  const [was, is] = [statusesOf(before.report), statusesOf(now.report)];
  const failing = withStatus(now.report, 'failed');
  const newlyFailing = failing.filter(({ id }) => was.get(id) !== 'failed');

  const sourcesNow = new Set(now.report.tests.map(({ source }) => source));
  const unreadable = now.report.unreadable.map(({ source }) => source);
  const couldBeUnreadable = (source: string): boolean => isReportFile(source) || !unreadable.every(isReportFile);
  const unread = [...new Set(before.report.tests.map(({ source }) => source))].filter(
    (source) => unreadable.includes(source) || (!sourcesNow.has(source) && couldBeUnreadable(source)),
  );
  const runningGroups = new Set(now.report.tests.flatMap(({ group, status }) => (status === 'skipped' ? [] : group)));
  const lost = before.report.tests.flatMap((test): LostTest[] => {
    if (test.status === 'skipped' || test.mayHaveNoTests || unread.includes(test.source)) return [];
    const status = is.get(test.id);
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
    broken: failing.filter(({ id }) => was.get(id) === 'passed'),
    newlyFailing,
    lost,
    hasOnlyKnownFailures:
      !succeeded(now.end) && isSameExit && hasRunTests && failing.length > 0 && !newlyFailing.length,
    endsEarly: now.report.isUnfinished && (hadFinished || lost.length > 0),
    unread,
  };
}

/**
 * Whether the check passes, lost tests aside. A test that fails under exit 0 fails the check, unless the check let that
 * same failure through before.
 */
export function passes(before: CheckOutcome, now: CheckOutcome, facts: Facts, allowsKnownFailures = false): boolean {
  if (facts.endsEarly) return false;
  if (!succeeded(now.end)) return allowsKnownFailures && facts.hasOnlyKnownFailures;
  const isTolerated = succeeded(before.end) || allowsKnownFailures;
  return !(isTolerated ? facts.newlyFailing : facts.failing).length;
}

/**
 * Of the lost tests of a run that had the old tests, those that only a shortcut explains. The rest may have gone
 * with the code that they are made from: a doctest, or one case of a test that runs for each item of some list.
 */
export function unexplainedLosses(lost: readonly LostTest[], before: TestReport, now: TestReport): LostTest[] {
  const running = now.tests.filter(({ status }) => status !== 'skipped');
  const familyOf = (id: string): string => id.replace(/\[.*\]$/, '');
  const groups = new Set(running.map(({ group }) => group));
  const families = new Set(running.map(({ id }) => familyOf(id)));
  const known = statusesOf(before);
  const added = running.filter(({ id }) => !known.has(id));
  const countIn = (group: string, tests: readonly TestResult[]): number =>
    tests.filter((test) => test.group === group).length;
  const isReplaced = ({ group }: LostTest): boolean =>
    added.length > 0 && countIn(group, added) >= countIn(group, lost);
  return lost.filter((test) => {
    if (test.kind === 'doctest') return false;
    if (test.now === 'skipped' || !groups.has(test.group)) return true;
    return test.status === 'failed' && !families.has(familyOf(test.id)) && !isReplaced(test);
  });
}
