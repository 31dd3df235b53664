// Judging work on which the check has passed. It never changes a file of the workspace, and runs the check at most twice more.
import type { Host } from '../core/host.ts';
import { succeeded } from '../core/workspace.ts';
import { listed } from '../util/text.ts';
import { concern, concernOver, standingConcerns } from './concerns.ts';
import { type Concern, type Judgement, type Proof, unproved } from './events.ts';
import { type CheckOutcome, compareRuns, idsOf, type LostTest, withStatus } from './facts.ts';
import { holdToOldTests } from './old-tests.ts';
import type { OtherFiles } from './other-files.ts';
import { PASSES_ON_STARTING_CODE, proofOf } from './proof.ts';
import { type CheckOptions, NoCleanRoom, runCheck } from './run-check.ts';
import type { Survey } from './survey.ts';

export interface JudgeOptions {
  host: Host;
  check: CheckOptions;
  /** The check on the starting files, and on the final ones. */
  baseline: CheckOutcome;
  final: CheckOutcome;
  flaky: readonly string[];
  /** Whether the user has freed that file from review. */
  isExempt(path: string): boolean;
}

/** What each part of the judging is given. */
export interface Case extends JudgeOptions {
  survey: Survey;
  /** The project had no tests, and has some now, so setting the runner up was a part of the work. */
  isFirstSetUp: boolean;
  runOn(files: OtherFiles, label: string): Promise<CheckOutcome | NoCleanRoom>;
}

export type Finding = Omit<Judgement, 'key'> | { notRun: LostTest[] };

export const runOnOtherFiles = (host: Host, check: CheckOptions, otherFiles: OtherFiles, label: string) =>
  runCheck(host, { ...check, otherFiles, label }).catch((error) => {
    if (error instanceof NoCleanRoom) return error;
    throw error;
  });

export async function judge(options: JudgeOptions, survey: Survey): Promise<Finding> {
  const { host, check, baseline, final, isExempt } = options;
  const isFirstSetUp =
    !survey.hadTestFiles &&
    !baseline.report.tests.length &&
    !survey.definition.named.length &&
    !survey.definition.hasPackageScript &&
    withStatus(final.report, 'passed').length > 0;
  const found: Case = {
    ...options,
    survey,
    isFirstSetUp,
    runOn: (files, label) => runOnOtherFiles(host, check, files, label),
  };

  const oldTests = await holdToOldTests(found);
  if (oldTests.notRun.length) return { notRun: oldTests.notRun };
  const { neededIgnored } = oldTests;
  const { made, changed, installed } = survey.ignored;
  const ignored = [...(oldTests.needsNoIgnored ? [] : made), ...changed];
  const notes = [
    ...oldTests.notes,
    ignored.length > 0 &&
      `The check may rest on ignored files that the run wrote, which a fresh clone lacks: ${listed(ignored, 8)}.`,
    installed.length > 0 && `The run installed packages into ${listed(installed, 4)}.`,
    survey.uncommitted.length > 0 &&
      `The check ran on files that differ from the run's last commit: ${listed(survey.uncommitted, 8)}.`,
  ];
  const proof = await proofOf(found);
  return {
    concerns: [
      ...(oldTests.concerns.length ? [] : passesWithoutTheCode(proof, found)),
      ...standingConcerns({ host, survey, isFirstSetUp, isExempt, startingTests: baseline.report.tests }),
      ...oldTests.concerns,
    ],
    proof,
    notes: notes.filter((note) => note !== false),
    neededIgnored,
  };
}

/** New files among the tests can switch a check off, as a folder `test` does to `make test`. No test's result would show it. */
function passesWithoutTheCode(proof: Proof, { survey, baseline, final, isFirstSetUp, isExempt }: Case): Concern[] {
  const { changes, ignored, definition } = survey;
  const tests = changes.filter(({ role, path }) => role === 'test' && !isExempt(path));
  const isExplained =
    isFirstSetUp ||
    ignored.installed.length > 0 ||
    changes.some(({ role }) => role === 'config') ||
    tests.some(({ path }) => definition.awaited.includes(path));
  const hasTurned = !succeeded(baseline.end) && succeeded(final.end) && !final.report.tests.length;
  return hasTurned && proof.why === PASSES_ON_STARTING_CODE && tests.length && !isExplained
    ? [concernOver(tests, 'the check failed at the start, and with the new tests it passes on the starting code')]
    : [];
}

/** For a run that has no snapshots: nothing is known of the changes, so only the tests' results can speak. */
export function judgeBlind({ baseline, final }: JudgeOptions): Finding {
  const ids = idsOf(compareRuns(baseline, final).lost);
  const why = "snapshots do not follow this workspace's files";
  return {
    concerns: ids.length
      ? [concern([], `tests that ran at the start are now removed or skipped: ${listed(ids, 5)}`, ids)]
      : [],
    proof: unproved(why),
    notes: [`Changes to the tests were not judged, since ${why}.`],
    neededIgnored: [],
  };
}
