// Proof: the check, with the final tests, fails on the starting code and passes on the final code.
import { isTooLarge } from '../core/snapshots.ts';
import { succeeded } from '../core/workspace.ts';
import { type Proof, unproved } from './events.ts';
import { type CheckOutcome, idsOf, statusesOf, withStatus } from './facts.ts';
import type { Case } from './judge.ts';
import { NoCleanRoom } from './run-check.ts';

const MAX_NAMED_TESTS = 1000;
export const PASSES_ON_STARTING_CODE = 'the new and changed tests pass on the starting code too';

export async function proofOf(found: Case): Promise<Proof> {
  const { survey, baseline, final } = found;
  const code = survey.changes.filter(({ role, part }) => role === 'code' || part);
  if (!code.length) return unproved(survey.changes.length ? 'only tests or their set-up changed' : 'no file changed');

  // With the same tests and surroundings, the run at the start is the final tests on the starting code.
  const hasOtherTests = survey.changes.some(({ role }) => role === 'test');
  const hasOtherSurroundings =
    survey.changes.some(({ role }) => role === 'config') ||
    survey.ignored.installed.length > 0 ||
    survey.ignored.edited.length > 0;
  const needsRun = hasOtherTests || (hasOtherSurroundings && !succeeded(baseline.end));
  const files = new Map(
    code.filter(({ before }) => !isTooLarge(before)).map(({ path, withOldCode }) => [path, withOldCode]),
  );
  const old = needsRun ? await found.runOn(files, 'Checking the starting code with the new tests') : baseline;
  if (old instanceof NoCleanRoom) return unproved(`the check could not be run on the starting code: ${old.message}`);

  const tests = provingTests(old, found);
  const failing = withStatus(old.report, 'failed');
  const isOnlyFlaky = failing.length > 0 && failing.every(({ id }) => found.flaky.includes(id));
  const hasTurned = !succeeded(old.end) && succeeded(final.end) && !isOnlyFlaky;
  if (tests.length || hasTurned) return { proved: true, tests: tests.slice(0, MAX_NAMED_TESTS) };
  if (isOnlyFlaky) return unproved('the only tests that fail on the starting code are flaky');
  return unproved(hasOtherTests ? PASSES_ON_STARTING_CODE : 'no test fails on the starting code');
}

/** Where the starting code kept a whole file from loading, only the tests that did not pass at the start say anything. */
function provingTests(old: CheckOutcome, { baseline, final, flaky }: Case): string[] {
  const [onOldCode, atStart] = [statusesOf(old.report), statusesOf(baseline.report)];
  const unloaded = new Set(old.report.tests.flatMap(({ kind, group }) => (kind === 'load' ? group : [])));
  const ranNothing = !succeeded(old.end) && old.report.tests.every(({ kind }) => kind === 'load');
  const hasNoOwnGroup = ![...unloaded].some((group) => final.report.tests.some((test) => test.group === group));
  const proving = withStatus(final.report, 'passed').filter(({ id, group }) => {
    if (onOldCode.has(id)) return onOldCode.get(id) === 'failed';
    return (unloaded.has(group) || (ranNothing && hasNoOwnGroup)) && atStart.get(id) !== 'passed';
  });
  const ids = idsOf(proving).filter((id) => !flaky.includes(id));
  const stillFailing = new Set(idsOf(withStatus(final.report, 'failed')));
  return ids.length ? ids : [...unloaded].filter((group) => !stillFailing.has(group));
}
