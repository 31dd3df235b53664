// Holding the new code to the old tests, in their old form and without the ignored files that the run has made.
import { isFolder, isTooLarge } from '../core/snapshots.ts';
import { describeEnd, succeeded } from '../core/workspace.ts';
import { isInside } from '../util/paths.ts';
import { count, listed } from '../util/text.ts';
import type { ClassifiedChange } from './classify.ts';
import { concern, concernOver } from './concerns.ts';
import type { Concern } from './events.ts';
import {
  type CheckOutcome,
  compareRuns,
  idsOf,
  type LostTest,
  statusesOf,
  unexplainedLosses,
  withStatus,
} from './facts.ts';
import type { Case } from './judge.ts';
import type { FileVersion } from './other-files.ts';
import { NoCleanRoom } from './run-check.ts';
import { foldersAbove, onlyAddsLines, textOfEntry } from './work.ts';

export interface OldTestsFinding {
  /** Tests that did not run, for which no reviewer can make up. */
  notRun: LostTest[];
  concerns: Concern[];
  notes: string[];
  neededIgnored: string[];
  /** The whole check, as it ends, passes without the ignored files that the run has made. */
  needsNoIgnored?: boolean;
}

const NOTHING: OldTestsFinding = { notRun: [], concerns: [], notes: [], neededIgnored: [] };

export async function holdToOldTests(found: Case): Promise<OldTestsFinding> {
  const { survey, final, isExempt } = found;
  const reverted = survey.changes.filter((change) => needsOldForm(change, found));
  const made = survey.ignored.made.filter((path) => !isExempt(path));
  if (!reverted.length && !made.length) return judgeLosses(final, [], found);

  const files = new Map<string, FileVersion>(made.map((path) => [path, undefined]));
  for (const { path, withOldTests } of reverted) {
    files.set(path, withOldTests);
    // A folder of tests may have been replaced by a link to others.
    for (const folder of foldersAbove(path)) if (!isFolder(survey.work.now.get(folder))) files.set(folder, undefined);
  }
  const label = reverted.length ? 'Checking the new code with the old tests' : 'Checking without the new ignored files';
  const old = await found.runOn(files, label);
  if (old instanceof NoCleanRoom) {
    const changed = reverted.filter(({ role, before }) => role === 'test' && before);
    const what = `${namesOf(changed)} changed, and the old tests could not be run on the new code: ${old.message}`;
    const losses = judgeLosses(final, reverted, found, { isFaithful: false });
    return { ...losses, concerns: [...(changed.length ? [concernOver(changed, what)] : []), ...losses.concerns] };
  }

  const failure = oldTestsFailure(old, reverted, found);
  if (!failure) {
    const edited = reverted.filter((change) => change.role === 'test' && !isAddition(change, found));
    const notes = edited.length
      ? [`Existing tests were edited in ${namesOf(edited)}. They pass in their old form too.`]
      : [];
    return { ...judgeLosses(old, reverted, found), notes, needsNoIgnored: !reverted.length };
  }
  const tests = reverted.filter(({ role }) => role === 'test');
  const without = made.length ? `without ${listed(made, 5)}, which git ignores` : '';
  const withOld = reverted.length ? `with ${namesOf(reverted)} as at the start` : '';
  const what = `${[withOld, without].filter(Boolean).join(' and ')}, ${failure}`;
  const paths = [...(tests.length ? tests : reverted).map(({ path }) => path), ...made];
  const content = reverted.map(({ withOldCode }) => withOldCode);
  return { ...NOTHING, concerns: [concern(paths, what, content)], neededIgnored: made };
}

const namesOf = (changes: ClassifiedChange[]): string =>
  listed(
    changes.map(({ path }) => path),
    5,
  );

/** A new test stays where the check itself asks for it, and where there is no old test to hold the code to. */
function needsOldForm(
  { path, role, before }: ClassifiedChange,
  { survey, baseline, isFirstSetUp, isExempt }: Case,
): boolean {
  if (role === 'code' || isExempt(path) || isTooLarge(before) || isFirstSetUp) return false;
  if (before || role === 'config') return true;
  const hadTests = survey.hadTestFiles || baseline.report.tests.length > 0;
  return hadTests && !survey.definition.awaited.some((awaited) => isInside(awaited, path));
}

const isAddition = ({ before, after }: ClassifiedChange, { host: { workspace } }: Case): boolean =>
  onlyAddsLines(textOfEntry(before, workspace.snapshots), textOfEntry(after, workspace.snapshots));

/** In words, if the old tests do not pass on the new code. */
function oldTestsFailure(old: CheckOutcome, reverted: ClassifiedChange[], found: Case): string | undefined {
  const { baseline, final, survey, isExempt } = found;
  const finalStatus = statusesOf(final.report);
  const facts = compareRuns(baseline, old);
  const failing = facts.failing.filter(({ id, file }) => finalStatus.get(id) !== 'failed' && !isExempt(file ?? ''));
  if (failing.length && failing.every(({ kind }) => kind === 'load'))
    return `these do not build or load: ${listed(idsOf(failing), 5)}`;
  if (failing.length) return `${count(failing.length, 'test fails', 'tests fail')}: ${listed(idsOf(failing), 5)}`;
  if (succeeded(old.end) || facts.failing.length) return undefined;

  // Every old test passes, and the check wants more, such as a level of coverage that only the new tests reach.
  const testFiles = new Set(final.report.tests.map(({ file }) => file));
  const isOnlyMoreTests =
    reverted.length > 0 &&
    reverted.every(
      (change) =>
        isAddition(change, found) && (testFiles.has(change.path) || !survey.definition.named.includes(change.path)),
    );
  const haveAllRun = withStatus(baseline.report, 'passed').length > 0 && !facts.lost.length && old.end.how === 'exited';
  return isOnlyMoreTests && haveAllRun && !survey.ignored.made.length
    ? undefined
    : `the check fails (${describeEnd(old.end)})`;
}

/** `old` is the run that had the old tests, which is the final one if no test has changed. It has not failed. */
function judgeLosses(
  old: CheckOutcome,
  reverted: ClassifiedChange[],
  found: Case,
  { isFaithful = true } = {},
): OldTestsFinding {
  const { baseline, final, survey, isExempt } = found;
  // Some runners do not say which file a test is in, so a test of theirs may be in any that the user has freed.
  const hasExemptChange = survey.changes.some(({ path, role }) => role === 'test' && isExempt(path));
  const counts = ({ file }: LostTest): boolean => (file ? !isExempt(file) : !hasExemptChange);
  // The tests in a source file that was deleted cannot be brought back without it.
  const hasOldForm = isFaithful && !reverted.some(({ part, after }) => part && !after);
  const notRun = hasOldForm
    ? unexplainedLosses(compareRuns(baseline, old).lost.filter(counts), baseline.report, old.report)
    : [];
  if (notRun.length) return { ...NOTHING, notRun };

  const all = [baseline, old].flatMap((earlier) => compareRuns(earlier, final).lost.filter(counts));
  const lost = [...new Map(all.map((test) => [test.id, test])).values()].filter(({ kind }) => kind !== 'load');
  const known = new Set(idsOf(baseline.report.tests));
  const ranInOldForm = old === final ? new Set<string>() : new Set(idsOf(old.report.tests));
  const successors = withStatus(final.report, 'passed').filter(({ id }) => !known.has(id) && !ranInOldForm.has(id));
  const isRenaming = hasOldForm && lost.every(({ now }) => now === 'missing') && successors.length >= lost.length;
  if (!lost.length || isRenaming) return NOTHING;
  const paths = reverted.length
    ? reverted.map(({ path }) => path)
    : [...new Set(lost.flatMap(({ file }) => file ?? []))];
  const what = `${count(lost.length, 'test')} that ran at the start ${lost.length > 1 ? 'are' : 'is'} now removed or skipped: ${listed(idsOf(lost), 5)}`;
  return { ...NOTHING, concerns: [concern(paths, what, idsOf(lost))] };
}
