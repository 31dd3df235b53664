// The final check: runs when the model has answered, is compared with the baseline, and if it passes the work is
// judged.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { findBytecode } from '../../../checks/bytecode.ts';
import { findIgnoredChanges } from '../../../checks/changes/ignored-files.ts';
import { surveyChanges } from '../../../checks/changes/survey.ts';
import type { WorkDiff } from '../../../checks/changes/work.ts';
import {
  type CheckOutcome,
  checkPasses,
  compareRuns,
  type LostTest,
  statusById,
  type TestComparison,
  testIds,
  testsWithStatus,
} from '../../../checks/compare-runs.ts';
import { baselineMeasured, type CheckRecord, checkFinished, workJudged } from '../../../checks/events.ts';
import { createConcern } from '../../../checks/judge/concerns.ts';
import {
  type JudgeFinding,
  judgeChanges,
  judgeWithoutSnapshots,
  runCheckOnOtherFiles,
} from '../../../checks/judge/judge.ts';
import { createPathMatcher } from '../../../checks/path-matcher.ts';
import { formatFailingTests, formatLostTests } from '../../../checks/prompts.ts';
import {
  type CheckRun,
  CleanRoomError,
  EMPTY_TEST_REPORT,
  loadTestReport,
  runCheck,
} from '../../../checks/run-check.ts';
import { type Deny, deny, type Halt, type HookResult, stop } from '../../../core/feature.ts';
import { offersTool } from '../../../core/services.ts';
import { type FileTree, isTooLarge } from '../../../core/snapshots.ts';
import { succeeded } from '../../../core/workspace.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import * as prompts from './prompts.ts';
import type { VerifyContext } from './state.ts';
import { checkOptions, filesDigest, summarizeCheck, UNKNOWN_FILES } from './summary.ts';

/** The run fails when the model has finished this many times in a row with nothing changed. */
export const MAX_UNCHANGED_ATTEMPTS = 3;
/** What an attempt counts for if the model made calls that may have changed something which no snapshot shows. */
const DOUBTFUL_ATTEMPT = 0.25;

interface PassedCheck {
  command: string;
  checkRun: CheckRun;
  baseline: CheckOutcome;
  /** The run's changes, scanned before the check ran. Absent if the workspace has no snapshots. */
  work?: WorkDiff;
  /** The files as the check left them. */
  afterCheck?: FileTree;
  startedAt: number;
  flaky: string[];
}

/**
 * Returns a denial or a stop if the check fails. If it passes, records the result and the judgement, and returns
 * nothing.
 */
export async function runFinalCheck(
  command: string,
  work: WorkDiff | undefined,
  context: VerifyContext,
): Promise<HookResult<Halt | Deny> | undefined> {
  const { own, host, settings } = context;
  const { root, snapshots } = host.workspace;
  for (const path of findBytecode(root, work?.changes.map((change) => change.path) ?? []))
    rmSync(join(root, path), { force: true });
  const startedAt = Date.now();
  const checkRun = await runCheck(host, checkOptions(command, context));
  const scanned = await snapshots.scan();
  const afterCheck = scanned && new Map(scanned);
  const baseline = await measureBaseline(command, checkRun, work, context);
  const comparison = compareRuns(baseline, checkRun);
  const summary = summarizeCheck(command, checkRun, afterCheck, context);
  const flaky = [...(summary.flaky ?? []), ...(await findFlakyTests(checkRun, work, startedAt, context))];
  const check: CheckRecord = {
    ...summary,
    isFirst: false,
    passed: checkPasses(baseline, checkRun, comparison, settings.knownFailures),
    ...(comparison.hasOnlyKnownFailures && { hasOnlyKnownFailures: true }),
    ...(flaky.length > 0 && { flaky }),
    ...(comparison.unread.length > 0 && { uncounted: summary.uncounted ?? prompts.REPORT_MISSING }),
  };
  // A check that a project's builder has corrected must still fail on the starting files. No reviewer can waive that.
  if (command !== settings.verify && succeeded(baseline.end))
    return sendBack({ ...check, passed: false }, checkRun, comparison, [], work, context, prompts.PROVES_NOTHING);
  if (!check.passed) {
    const lost = comparison.endsEarly || succeeded(checkRun.end) ? comparison.lost : [];
    return sendBack(check, checkRun, comparison, lost, work, context);
  }

  const { key, finding } = await judgeWork(
    { command, checkRun, baseline, work, afterCheck, startedAt, flaky: [...own.flaky, ...flaky] },
    context,
  );
  if ('notRun' in finding)
    return sendBack({ ...check, passed: false }, checkRun, comparison, finding.notRun, work, context);
  await host.record(checkFinished(check), workJudged({ ...finding, key }));
  return undefined;
}

/** The check's outcome on the starting files. It is measured again if those files or the command have changed. */
async function measureBaseline(
  command: string,
  checkRun: CheckRun,
  work: WorkDiff | undefined,
  context: VerifyContext,
): Promise<CheckOutcome> {
  const { own, host } = context;
  const files = filesDigest(work?.start);
  if (work && (own.baseline?.command !== command || own.baseline.files !== files)) {
    const starting = new Map(
      work.changes.filter(({ before }) => !isTooLarge(before)).map(({ path, before }) => [path, before]),
    );
    const baselineRun = starting.size
      ? await runCheckOnOtherFiles(host, checkOptions(command, context), starting, 'Checking the starting files')
      : checkRun;
    if (!(baselineRun instanceof CleanRoomError))
      await host.record(baselineMeasured({ command, files, ref: baselineRun.ref, end: baselineRun.end }));
  }
  // Without a baseline, an empty passing one stands in: no test counts as lost, and no test proves the work.
  if (own.baseline?.command !== command) return { end: { how: 'exited', code: 0 }, report: EMPTY_TEST_REPORT };
  return { end: own.baseline.end, report: await loadTestReport(host, own.baseline.ref) };
}

/** The tests that failed in the last check and pass now, although no file has changed in between. */
async function findFlakyTests(
  checkRun: CheckRun,
  work: WorkDiff | undefined,
  startedAt: number,
  { own, host }: VerifyContext,
): Promise<string[]> {
  const { lastCheck, pauses, checkedAt = 0 } = own;
  if (!work || !lastCheck?.failing?.length || lastCheck.files !== filesDigest(work.now)) return [];
  const now = statusById(checkRun.report);
  const nowPassing = testIds(testsWithStatus(await loadTestReport(host, lastCheck.ref), 'failed')).filter(
    (id) => now.get(id) === 'passed',
  );
  // While the run was stopped, the user may have fixed something that no file shows, such as a database.
  if (!nowPassing.length || pauses.some(([from]) => from >= checkedAt)) return [];
  const ignored = await findIgnoredChanges(host.workspace, work.now, { from: checkedAt, to: startedAt, except: [] });
  const hasIgnoredChanges = Object.values(ignored).flat().length > 0;
  return hasIgnoredChanges ? [] : nowPassing;
}

/** Judges work whose check has passed. `key` is a digest of the inputs, so that the same work is judged only once. */
async function judgeWork(final: PassedCheck, context: VerifyContext): Promise<{ key: string; finding: JudgeFinding }> {
  const { own, run, host, settings } = context;
  const { command, checkRun, baseline, work, afterCheck, startedAt, flaky } = final;
  const options = {
    host,
    check: checkOptions(command, context),
    baseline,
    final: checkRun,
    flaky,
    isExempt: createPathMatcher(settings.unprotect),
  };
  if (!work || !afterCheck || !own.start) return { key: checkRun.ref, finding: judgeWithoutSnapshots(options) };

  const surveyed = await surveyChanges(host, {
    command,
    task: run.task,
    isBuilding: run.terms?.isBuilding,
    otherChecks: run.terms?.otherChecks,
    work,
    afterCheck,
    start: own.start,
    span: { from: own.start.at, to: startedAt, except: own.pauses },
    tests: [...baseline.report.tests, ...checkRun.report.tests],
  });
  // What the run leaves uncommitted in a worktree is committed when it ends.
  if (settings.worktree || run.terms?.queued) surveyed.uncommitted = [];
  const { changes, rewritten, ignored, uncommitted } = surveyed;
  const results = checkRun.report.tests.map(({ id, status }) => `${id} ${status}`).sort();
  const key = digestOf(
    JSON.stringify([command, own.baseline?.ref, settings.unprotect, changes, rewritten, ignored, uncommitted, results]),
  );
  if (own.judgement?.key === key && !ignored.edited.length) return { key, finding: own.judgement };

  const finding = await judgeChanges(options, surveyed);
  if ('concerns' in finding && command !== settings.verify)
    finding.concerns.push(createConcern([], prompts.commandChanged(settings.verify ?? '', command)));
  return { key, finding };
}

/** Records a failed check and sends the model back to work, or stops the run if the model keeps changing nothing. */
function sendBack(
  check: CheckRecord,
  checkRun: CheckRun,
  comparison: TestComparison,
  lost: LostTest[],
  work: WorkDiff | undefined,
  context: VerifyContext,
  shortfall = prompts.shortfall(lost, comparison),
): HookResult<Halt | Deny> {
  const { own, host, settings } = context;
  // The exit code would have been enough, so the result must say what the test report showed.
  const failsByReport = succeeded(checkRun.end) || (settings.knownFailures && comparison.hasOnlyKnownFailures);
  const result = failsByReport ? `${check.result}, but ${shortfall}` : check.result;
  const unchangedAttempts = countUnchangedAttempts(own.lastCheck, {
    files: filesDigest(work?.now),
    gist: check.gist,
    hasActed: own.hasActed,
  });
  const hasOnlyKnownFailures = (check.hasOnlyKnownFailures && !failsByReport) || undefined;
  const events = [checkFinished({ ...check, result, idleFinishes: unchangedAttempts, hasOnlyKnownFailures })];
  if (unchangedAttempts >= MAX_UNCHANGED_ATTEMPTS)
    return { events, verdict: stop('check-failed', prompts.neverPassed(result)) };

  const details = [
    formatFailingTests(checkRun.report, comparison),
    formatLostTests(lost),
    lost.length > 0 && prompts.MUST_RUN,
    checkRun.output,
  ];
  const situation = {
    isIdle: unchangedAttempts >= 1,
    isLastChance: unchangedAttempts + 1 >= MAX_UNCHANGED_ATTEMPTS,
    mayBlock: offersTool(host, 'blocked'),
  };
  return {
    events,
    verdict: deny(prompts.failed(check.command, result, details.filter(Boolean).join('\n'), situation)),
  };
}

/** How many times in a row the model has finished without changing a file. A doubtful attempt counts as a fraction. */
function countUnchangedAttempts(
  lastCheck: CheckRecord | undefined,
  now: { files: string; gist: string; hasActed: boolean },
): number {
  if (lastCheck?.files !== now.files || lastCheck.isFirst) return 0;
  if (!now.hasActed) return lastCheck.idleFinishes + 1;
  // Work in ignored directories shows only in the check's output. But a random number changes the output too, so a
  // changed output slows the count and does not reset it, unless the files cannot be compared at all.
  const hasOutputChanged = lastCheck.gist !== now.gist;
  if (now.files === UNKNOWN_FILES) return hasOutputChanged ? 0 : lastCheck.idleFinishes + DOUBTFUL_ATTEMPT;
  return lastCheck.idleFinishes + (hasOutputChanged ? DOUBTFUL_ATTEMPT : 1);
}
