// Runs the old tests on the new code, without the ignored files that the run made, and judges the result.

import { isFolder, isTooLarge } from '../../core/snapshots.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { isInside } from '../../util/paths.ts';
import { formatList, pluralize } from '../../util/text.ts';
import type { ClassifiedChange } from '../changes/classify.ts';
import { ancestorDirs, onlyAddsLines, readEntryText } from '../changes/work.ts';
import {
  type CheckOutcome,
  compareRuns,
  type LostTest,
  statusById,
  testIds,
  testsWithStatus,
  unexplainedLosses,
} from '../compare-runs.ts';
import type { ReviewConcern } from '../events.ts';
import type { FileReplacement } from '../replace-files.ts';
import { CleanRoomError } from '../run-check.ts';
import { concernAboutChanges, createConcern } from './concerns.ts';
import type { JudgingContext } from './context.ts';

export interface OldTestsFinding {
  /** Old tests that did not run. They fail the check, and no reviewer can excuse them. */
  notRun: LostTest[];
  concerns: ReviewConcern[];
  notes: string[];
  /** The ignored files that the run made, if the check failed without them. */
  neededIgnored: string[];
  /** The check, with the final tests, passes without the ignored files that the run made. */
  passesWithoutIgnored?: boolean;
}

const NO_FINDING: OldTestsFinding = { notRun: [], concerns: [], notes: [], neededIgnored: [] };

export async function judgeWithOldTests(context: JudgingContext): Promise<OldTestsFinding> {
  const { survey, final, isExempt } = context;
  const reverted = survey.changes.filter((change) => needsOldForm(change, context));
  const made = survey.ignored.made.filter((path) => !isExempt(path));
  if (!reverted.length && !made.length) return judgeLostTests(final, [], context);

  const files = new Map<string, FileReplacement>(made.map((path) => [path, undefined]));
  for (const { path, withOldTests } of reverted) {
    files.set(path, withOldTests);
    // A test directory may have been replaced by a link to other tests. The link is removed first.
    for (const folder of ancestorDirs(path)) if (!isFolder(survey.work.now.get(folder))) files.set(folder, undefined);
  }
  const label = reverted.length ? 'Checking the new code with the old tests' : 'Checking without the new ignored files';
  const oldTestsRun = await context.runCheckWith(files, label);
  if (oldTestsRun instanceof CleanRoomError) {
    const changed = reverted.filter(({ role, before }) => role === 'test' && before);
    const what = `${listPaths(changed)} changed, and the old tests could not be run on the new code: ${oldTestsRun.message}`;
    const losses = judgeLostTests(final, reverted, context, { ranOldTests: false });
    return {
      ...losses,
      concerns: [...(changed.length ? [concernAboutChanges(changed, what)] : []), ...losses.concerns],
    };
  }

  const failure = describeOldTestsFailure(oldTestsRun, reverted, context);
  if (!failure) {
    const edited = reverted.filter((change) => change.role === 'test' && !isAddition(change, context));
    const notes = edited.length
      ? [`Existing tests were edited in ${listPaths(edited)}. They pass in their old form too.`]
      : [];
    return { ...judgeLostTests(oldTestsRun, reverted, context), notes, passesWithoutIgnored: !reverted.length };
  }
  const tests = reverted.filter(({ role }) => role === 'test');
  const without = made.length ? `without ${formatList(made, 5)}, which git ignores` : '';
  const withOld = reverted.length ? `with ${listPaths(reverted)} as at the start` : '';
  const what = `${[withOld, without].filter(Boolean).join(' and ')}, ${failure}`;
  const paths = [...(tests.length ? tests : reverted).map(({ path }) => path), ...made];
  const content = reverted.map(({ withOldCode }) => withOldCode);
  return { ...NO_FINDING, concerns: [createConcern(paths, what, content)], neededIgnored: made };
}

const listPaths = (changes: ClassifiedChange[]): string =>
  formatList(
    changes.map(({ path }) => path),
    5,
  );

/**
 * Whether to revert the change for the run of the old tests. A new test file is kept if the check's command names it,
 * or if the project had no tests before.
 */
function needsOldForm(
  { path, role, before }: ClassifiedChange,
  { survey, baseline, isFirstSetUp, isExempt }: JudgingContext,
): boolean {
  if (role === 'code' || isExempt(path) || isTooLarge(before) || isFirstSetUp) return false;
  if (before || role === 'config') return true;
  const hadTests = survey.hadTestFiles || baseline.report.tests.length > 0;
  return hadTests && !survey.definition.awaited.some((awaited) => isInside(awaited, path));
}

const isAddition = ({ before, after }: ClassifiedChange, { host: { workspace } }: JudgingContext): boolean =>
  onlyAddsLines(readEntryText(before, workspace.snapshots), readEntryText(after, workspace.snapshots));

/** Says how the old tests fail on the new code. Returns undefined if they pass. */
function describeOldTestsFailure(
  oldTestsRun: CheckOutcome,
  reverted: ClassifiedChange[],
  context: JudgingContext,
): string | undefined {
  const { baseline, final, survey, isExempt } = context;
  const finalStatus = statusById(final.report);
  const comparison = compareRuns(baseline, oldTestsRun);
  const failing = comparison.failing.filter(
    ({ id, file }) => finalStatus.get(id) !== 'failed' && !isExempt(file ?? ''),
  );
  if (failing.length && failing.every(({ kind }) => kind === 'load'))
    return `these do not build or load: ${formatList(testIds(failing), 5)}`;
  if (failing.length)
    return `${pluralize(failing.length, 'test fails', 'tests fail')}: ${formatList(testIds(failing), 5)}`;
  if (succeeded(oldTestsRun.end) || comparison.failing.length) return undefined;

  // No old test fails, yet the check does. That is fine if tests were only added: the check may require something, such
  // as a level of coverage, that only the new tests reach.
  const testFiles = new Set(final.report.tests.map(({ file }) => file));
  const isOnlyMoreTests =
    reverted.length > 0 &&
    reverted.every(
      (change) =>
        isAddition(change, context) && (testFiles.has(change.path) || !survey.definition.named.includes(change.path)),
    );
  const haveAllRun =
    testsWithStatus(baseline.report, 'passed').length > 0 &&
    !comparison.lost.length &&
    oldTestsRun.end.how === 'exited';
  if (isOnlyMoreTests && haveAllRun && !survey.ignored.made.length) return undefined;
  return `the check fails (${describeEnd(oldTestsRun.end)})`;
}

/**
 * Judges the tests that ran at the start and no longer run. `oldTestsRun` is the run with the old tests, and has not
 * failed. If no test changed, it is the final run. If the old tests could not be run, it is the final run too, and
 * `ranOldTests` is false.
 */
function judgeLostTests(
  oldTestsRun: CheckOutcome,
  reverted: ClassifiedChange[],
  context: JudgingContext,
  { ranOldTests = true } = {},
): OldTestsFinding {
  const { baseline, final, survey, isExempt } = context;
  // Some runners do not report a test's file. Such a test may be in any file that the user exempted.
  const hasExemptChange = survey.changes.some(({ path, role }) => role === 'test' && isExempt(path));
  const isRelevant = ({ file }: LostTest): boolean => (file ? !isExempt(file) : !hasExemptChange);
  // Inline tests cannot be restored if the source file that held them was deleted.
  const hasOldForm = ranOldTests && !reverted.some(({ part, after }) => part && !after);
  const notRun = hasOldForm
    ? unexplainedLosses(compareRuns(baseline, oldTestsRun).lost.filter(isRelevant), baseline.report, oldTestsRun.report)
    : [];
  if (notRun.length) return { ...NO_FINDING, notRun };

  const allLost = [baseline, oldTestsRun].flatMap((earlier) => compareRuns(earlier, final).lost.filter(isRelevant));
  const lost = [...new Map(allLost.map((test) => [test.id, test])).values()].filter(({ kind }) => kind !== 'load');
  const startingIds = new Set(testIds(baseline.report.tests));
  const ranInOldForm = oldTestsRun === final ? new Set<string>() : new Set(testIds(oldTestsRun.report.tests));
  const successors = testsWithStatus(final.report, 'passed').filter(
    ({ id }) => !startingIds.has(id) && !ranInOldForm.has(id),
  );
  // The old tests still pass in their old form, and at least as many new ones took their place: they were renamed.
  const isRenaming = hasOldForm && lost.every(({ now }) => now === 'missing') && successors.length >= lost.length;
  if (!lost.length || isRenaming) return NO_FINDING;
  const paths = reverted.length
    ? reverted.map(({ path }) => path)
    : [...new Set(lost.flatMap(({ file }) => file ?? []))];
  const what = `${pluralize(lost.length, 'test')} that ran at the start ${lost.length > 1 ? 'are' : 'is'} now removed or skipped: ${formatList(testIds(lost), 5)}`;
  return { ...NO_FINDING, concerns: [createConcern(paths, what, testIds(lost))] };
}
