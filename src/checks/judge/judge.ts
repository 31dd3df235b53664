// Judges work on which the check has passed. It never changes the workspace, and runs the check at most twice more.
import type { Host } from '../../core/host.ts';
import { succeeded } from '../../core/workspace.ts';
import { formatList } from '../../util/text.ts';
import type { ChangeSurvey } from '../changes/survey.ts';
import { compareRuns, type LostTest, testIds, testsWithStatus } from '../compare-runs.ts';
import { type CheckJudgement, type Proof, type ReviewConcern, unproved } from '../events.ts';
import type { FileReplacements } from '../replace-files.ts';
import { type CheckOptions, type CheckRun, CleanRoomError, runCheck } from '../run-check.ts';
import { concernAboutChanges, createConcern, findUnconditionalConcerns } from './concerns.ts';
import type { JudgingContext, JudgingOptions } from './context.ts';
import { judgeWithOldTests } from './old-tests.ts';
import { PASSES_ON_STARTING_CODE, proveWork } from './proof.ts';

/** A judgement, or the old tests that did not run. Those fail the check, and no reviewer can excuse them. */
export type JudgeFinding = Omit<CheckJudgement, 'key'> | { notRun: LostTest[] };

/** Runs the check with some files replaced. If that cannot be set up, the error is returned rather than thrown. */
export async function runCheckOnOtherFiles(
  host: Host,
  check: CheckOptions,
  otherFiles: FileReplacements,
  label: string,
): Promise<CheckRun | CleanRoomError> {
  try {
    return await runCheck(host, { ...check, otherFiles, label });
  } catch (error) {
    if (error instanceof CleanRoomError) return error;
    throw error;
  }
}

export async function judgeChanges(options: JudgingOptions, survey: ChangeSurvey): Promise<JudgeFinding> {
  const { host, check, baseline, final, isExempt } = options;
  const isFirstSetUp =
    !survey.hadTestFiles &&
    !baseline.report.tests.length &&
    !survey.definition.named.length &&
    !survey.definition.hasPackageScript &&
    testsWithStatus(final.report, 'passed').length > 0;
  const context: JudgingContext = {
    ...options,
    survey,
    isFirstSetUp,
    runCheckWith: (files, label) => runCheckOnOtherFiles(host, check, files, label),
  };

  const oldTests = await judgeWithOldTests(context);
  if (oldTests.notRun.length) return { notRun: oldTests.notRun };
  const { neededIgnored } = oldTests;
  const { made, changed, installed } = survey.ignored;
  const ignored = [...(oldTests.passesWithoutIgnored ? [] : made), ...changed];
  const notes = [...oldTests.notes];
  if (ignored.length)
    notes.push(
      `The check may rest on ignored files that the run wrote, which a fresh clone lacks: ${formatList(ignored, 8)}.`,
    );
  if (installed.length) notes.push(`The run installed packages into ${formatList(installed, 4)}.`);
  if (survey.uncommitted.length)
    notes.push(`The check ran on files that differ from the run's last commit: ${formatList(survey.uncommitted, 8)}.`);
  const proof = await proveWork(context);
  return {
    concerns: [
      ...(oldTests.concerns.length ? [] : findDisabledCheck(proof, context)),
      ...findUnconditionalConcerns({ host, survey, isFirstSetUp, isExempt, startingTests: baseline.report.tests }),
      ...oldTests.concerns,
    ],
    proof,
    notes,
    neededIgnored,
  };
}

/**
 * A new file among the tests can disable a check, as a directory named `test` disables `make test`. No test result
 * shows that, so a check that starts to pass without any new code goes to the reviewer.
 */
function findDisabledCheck(
  proof: Proof,
  { survey, baseline, final, isFirstSetUp, isExempt }: JudgingContext,
): ReviewConcern[] {
  const { changes, ignored, definition } = survey;
  const tests = changes.filter(({ role, path }) => role === 'test' && !isExempt(path));
  const isExplained =
    isFirstSetUp ||
    ignored.installed.length > 0 ||
    changes.some(({ role }) => role === 'config') ||
    tests.some(({ path }) => definition.awaited.includes(path));
  const hasStartedToPass = !succeeded(baseline.end) && succeeded(final.end) && !final.report.tests.length;
  if (!hasStartedToPass || proof.why !== PASSES_ON_STARTING_CODE || !tests.length || isExplained) return [];
  return [
    concernAboutChanges(tests, 'the check failed at the start, and with the new tests it passes on the starting code'),
  ];
}

/** Without snapshots the changed files are unknown, so the work is judged by the test results alone. */
export function judgeWithoutSnapshots({ baseline, final }: JudgingOptions): JudgeFinding {
  const ids = testIds(compareRuns(baseline, final).lost);
  const why = "snapshots do not follow this workspace's files";
  return {
    concerns: ids.length
      ? [createConcern([], `tests that ran at the start are now removed or skipped: ${formatList(ids, 5)}`, ids)]
      : [],
    proof: unproved(why),
    notes: [`Changes to the tests were not judged, since ${why}.`],
    neededIgnored: [],
  };
}
