// Decides whether the work is proved: with the final tests, the check fails on the starting code and passes on the
// final code.
import { isTooLarge } from '../../core/snapshots.ts';
import { succeeded } from '../../core/workspace.ts';
import { type CheckOutcome, statusById, testIds, testsWithStatus } from '../compare-runs.ts';
import { type Proof, unproved } from '../events.ts';
import { CleanRoomError } from '../run-check.ts';
import type { JudgingContext } from './context.ts';

const MAX_NAMED_TESTS = 1000;
export const PASSES_ON_STARTING_CODE = 'the new and changed tests pass on the starting code too';

export async function proveWork(context: JudgingContext): Promise<Proof> {
  const { survey, baseline, final } = context;
  const code = survey.changes.filter(({ role, part }) => role === 'code' || part);
  if (!code.length) return unproved(survey.changes.length ? 'only tests or their set-up changed' : 'no file changed');

  // If neither the tests nor their environment changed, the first check already ran the final tests on the starting
  // code.
  const hasChangedTests = survey.changes.some(({ role }) => role === 'test');
  const hasChangedEnvironment =
    survey.changes.some(({ role }) => role === 'config') ||
    survey.ignored.installed.length > 0 ||
    survey.ignored.edited.length > 0;
  const needsRun = hasChangedTests || (hasChangedEnvironment && !succeeded(baseline.end));
  const files = new Map(
    code.filter(({ before }) => !isTooLarge(before)).map(({ path, withOldCode }) => [path, withOldCode]),
  );
  const oldCodeRun = needsRun
    ? await context.runCheckWith(files, 'Checking the starting code with the new tests')
    : baseline;
  if (oldCodeRun instanceof CleanRoomError)
    return unproved(`the check could not be run on the starting code: ${oldCodeRun.message}`);

  const tests = provingTests(oldCodeRun, context);
  const failing = testsWithStatus(oldCodeRun.report, 'failed');
  const isOnlyFlaky = failing.length > 0 && failing.every(({ id }) => context.flaky.includes(id));
  const hasStartedToPass = !succeeded(oldCodeRun.end) && succeeded(final.end) && !isOnlyFlaky;
  if (tests.length || hasStartedToPass) return { proved: true, tests: tests.slice(0, MAX_NAMED_TESTS) };
  if (isOnlyFlaky) return unproved('the only tests that fail on the starting code are flaky');
  return unproved(hasChangedTests ? PASSES_ON_STARTING_CODE : 'no test fails on the starting code');
}

/**
 * The ids of the tests that fail on the starting code and pass on the final code. A test whose file does not load on
 * the starting code counts only if it did not pass in the first check. If no single test qualifies, the groups that did
 * not load are named instead.
 */
function provingTests(oldCodeRun: CheckOutcome, { baseline, final, flaky }: JudgingContext): string[] {
  const onOldCode = statusById(oldCodeRun.report);
  const atStart = statusById(baseline.report);
  const unloadedGroups = new Set(oldCodeRun.report.tests.flatMap(({ kind, group }) => (kind === 'load' ? group : [])));
  const ranNothing = !succeeded(oldCodeRun.end) && oldCodeRun.report.tests.every(({ kind }) => kind === 'load');
  // A runner may report a build failure under a name that no test belongs to. It then stands for every test.
  const hasNoOwnGroup = ![...unloadedGroups].some((group) => final.report.tests.some((test) => test.group === group));
  const proving = testsWithStatus(final.report, 'passed').filter(({ id, group }) => {
    if (onOldCode.has(id)) return onOldCode.get(id) === 'failed';
    return (unloadedGroups.has(group) || (ranNothing && hasNoOwnGroup)) && atStart.get(id) !== 'passed';
  });
  const ids = testIds(proving).filter((id) => !flaky.includes(id));
  const stillFailing = new Set(testIds(testsWithStatus(final.report, 'failed')));
  return ids.length ? ids : [...unloadedGroups].filter((group) => !stillFailing.has(group));
}
