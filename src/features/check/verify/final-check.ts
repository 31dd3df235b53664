// The final check: runs when the model has answered, is compared with the baseline, and if it passes the work is
// judged.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { bytecodeOf } from '../../../checks/bytecode.ts';
import { concern } from '../../../checks/concerns.ts';
import { type Check, checked, judged, measured } from '../../../checks/events.ts';
import {
  type CheckOutcome,
  compareRuns,
  type Facts,
  idsOf,
  type LostTest,
  passes,
  statusesOf,
  withStatus,
} from '../../../checks/facts.ts';
import { matcher } from '../../../checks/globs.ts';
import { ignoredChanges } from '../../../checks/ignored-files.ts';
import { type Finding, judge, judgeBlind, runOnOtherFiles } from '../../../checks/judge.ts';
import { failingTests, lostTests } from '../../../checks/prompts.ts';
import { type CheckRun, NO_TESTS, NoCleanRoom, runCheck, storedReport } from '../../../checks/run-check.ts';
import { survey } from '../../../checks/survey.ts';
import type { Work } from '../../../checks/work.ts';
import { type Deny, deny, type Halt, type HookResult, stop } from '../../../core/feature.ts';
import { offersTool } from '../../../core/services.ts';
import { type FileTree, isTooLarge } from '../../../core/snapshots.ts';
import { succeeded } from '../../../core/workspace.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import * as prompts from './prompts.ts';
import type { VerifyContext } from './state.ts';
import { checkOptions, filesDigest, summaryOf, UNKNOWN_FILES } from './summary.ts';

/** The run fails when the model has finished this many times in a row with nothing changed. */
export const MAX_IDLE_FINISHES = 3;
/** What an attempt counts for if the model made calls that may have changed something which no snapshot shows. */
const DOUBTFUL_ATTEMPT = 0.25;

interface FinalRun {
  command: string;
  ran: CheckRun;
  baseline: CheckOutcome;
  /** The run's changes, scanned before the check ran. Absent if the workspace has no snapshots. */
  work?: Work;
  /** The files as the check left them. */
  afterCheck?: FileTree;
  beganAt: number;
  flaky: string[];
}

/**
 * Returns a denial or a stop if the check fails. If it passes, records the result and the judgement, and returns
 * nothing.
 */
export async function runFinalCheck(
  command: string,
  work: Work | undefined,
  context: VerifyContext,
): Promise<HookResult<Halt | Deny> | undefined> {
  const { own, host, settings } = context;
  const { root, snapshots } = host.workspace;
  for (const path of bytecodeOf(root, work?.changes.map((change) => change.path) ?? []))
    rmSync(join(root, path), { force: true });
  const beganAt = Date.now();
  const ran = await runCheck(host, checkOptions(command, context));
  const seen = await snapshots.scan();
  const afterCheck = seen && new Map(seen);
  const baseline = await baselineFor(command, ran, work, context);
  const facts = compareRuns(baseline, ran);
  const summary = summaryOf(command, ran, afterCheck, context);
  const flaky = [...(summary.flaky ?? []), ...(await passingOnSameFiles(ran, work, beganAt, context))];
  const check: Check = {
    ...summary,
    isFirst: false,
    passed: passes(baseline, ran, facts, settings.knownFailures),
    ...(facts.hasOnlyKnownFailures && { hasOnlyKnownFailures: true }),
    ...(flaky.length > 0 && { flaky }),
    ...(facts.unread.length > 0 && { uncounted: summary.uncounted ?? prompts.REPORT_MISSING }),
  };
  // A check that a project's builder has corrected must still fail on the starting files. No reviewer can waive that.
  if (command !== settings.verify && succeeded(baseline.end))
    return sendBack({ ...check, passed: false }, ran, facts, [], work, context, prompts.PROVES_NOTHING);
  if (!check.passed) {
    const lost = facts.endsEarly || succeeded(ran.end) ? facts.lost : [];
    return sendBack(check, ran, facts, lost, work, context);
  }

  const { key, finding } = await judgeWork(
    { command, ran, baseline, work, afterCheck, beganAt, flaky: [...own.flaky, ...flaky] },
    context,
  );
  if ('notRun' in finding) return sendBack({ ...check, passed: false }, ran, facts, finding.notRun, work, context);
  await host.record(checked(check), judged({ ...finding, key }));
  return undefined;
}

/** The check's outcome on the starting files. It is measured again if those files or the command have changed. */
async function baselineFor(
  command: string,
  ran: CheckRun,
  work: Work | undefined,
  context: VerifyContext,
): Promise<CheckOutcome> {
  const { own, host } = context;
  const files = filesDigest(work?.start);
  if (work && (own.baseline?.command !== command || own.baseline.files !== files)) {
    const starting = new Map(
      work.changes.filter(({ before }) => !isTooLarge(before)).map(({ path, before }) => [path, before]),
    );
    const again = starting.size
      ? await runOnOtherFiles(host, checkOptions(command, context), starting, 'Checking the starting files')
      : ran;
    if (!(again instanceof NoCleanRoom))
      await host.record(measured({ command, files, ref: again.ref, end: again.end }));
  }
  // Without a baseline, an empty passing one stands in: no test counts as lost, and no test proves the work.
  if (own.baseline?.command !== command) return { end: { how: 'exited', code: 0 }, report: NO_TESTS };
  return { end: own.baseline.end, report: await storedReport(host, own.baseline.ref) };
}

/** The tests that failed in the last check and pass now, although no file has changed in between. */
async function passingOnSameFiles(
  ran: CheckRun,
  work: Work | undefined,
  beganAt: number,
  { own, host }: VerifyContext,
): Promise<string[]> {
  const { last, pauses, checkedAt = 0 } = own;
  if (!work || !last?.failing?.length || last.files !== filesDigest(work.now)) return [];
  const now = statusesOf(ran.report);
  const turned = idsOf(withStatus(await storedReport(host, last.ref), 'failed')).filter(
    (id) => now.get(id) === 'passed',
  );
  // While the run was stopped, the user may have fixed something that no file shows, such as a database.
  if (!turned.length || pauses.some(([from]) => from >= checkedAt)) return [];
  const ignored = await ignoredChanges(host.workspace, work.now, { from: checkedAt, to: beganAt, except: [] });
  const hasIgnoredChanges = Object.values(ignored).flat().length > 0;
  return hasIgnoredChanges ? [] : turned;
}

/** Judges work whose check has passed. `key` is a digest of the inputs, so that the same work is judged only once. */
async function judgeWork(final: FinalRun, context: VerifyContext): Promise<{ key: string; finding: Finding }> {
  const { own, run, host, settings } = context;
  const { command, ran, baseline, work, afterCheck, beganAt, flaky } = final;
  const options = {
    host,
    check: checkOptions(command, context),
    baseline,
    final: ran,
    flaky,
    isExempt: matcher(settings.unprotect),
  };
  if (!work || !afterCheck || !own.start) return { key: ran.ref, finding: judgeBlind(options) };

  const surveyed = await survey(host, {
    command,
    task: run.task,
    isBuilding: run.terms?.isBuilding,
    otherChecks: run.terms?.otherChecks,
    work,
    afterCheck,
    start: own.start,
    span: { from: own.start.at, to: beganAt, except: own.pauses },
    tests: [...baseline.report.tests, ...ran.report.tests],
  });
  // What the run leaves uncommitted in a worktree is committed when it ends.
  if (settings.worktree) surveyed.uncommitted = [];
  const { changes, rewritten, ignored, uncommitted } = surveyed;
  const results = ran.report.tests.map(({ id, status }) => `${id} ${status}`).sort();
  const key = digestOf(
    JSON.stringify([command, own.baseline?.ref, settings.unprotect, changes, rewritten, ignored, uncommitted, results]),
  );
  if (own.judgement?.key === key && !ignored.edited.length) return { key, finding: own.judgement };

  const finding = await judge(options, surveyed);
  if ('concerns' in finding && command !== settings.verify)
    finding.concerns.push(concern([], prompts.commandChanged(settings.verify ?? '', command)));
  return { key, finding };
}

/** Records a failed check and sends the model back to work, or stops the run if the model keeps changing nothing. */
function sendBack(
  check: Check,
  ran: CheckRun,
  facts: Facts,
  lost: LostTest[],
  work: Work | undefined,
  context: VerifyContext,
  shortfall = prompts.shortfall(lost, facts),
): HookResult<Halt | Deny> {
  const { own, host, settings } = context;
  // The exit code would have been enough, so the result must say what the test report showed.
  const isByFacts = succeeded(ran.end) || (settings.knownFailures && facts.hasOnlyKnownFailures);
  const result = isByFacts ? `${check.result}, but ${shortfall}` : check.result;
  const idleFinishes = idleness(own.last, { files: filesDigest(work?.now), gist: check.gist, hasActed: own.hasActed });
  const hasOnlyKnownFailures = (check.hasOnlyKnownFailures && !isByFacts) || undefined;
  const events = [checked({ ...check, result, idleFinishes, hasOnlyKnownFailures })];
  if (idleFinishes >= MAX_IDLE_FINISHES) return { events, verdict: stop('check-failed', prompts.neverPassed(result)) };

  const details = [failingTests(ran.report, facts), lostTests(lost), lost.length > 0 && prompts.MUST_RUN, ran.output];
  const standing = {
    isIdle: idleFinishes >= 1,
    isLastChance: idleFinishes + 1 >= MAX_IDLE_FINISHES,
    mayBlock: offersTool(host, 'blocked'),
  };
  return { events, verdict: deny(prompts.failed(check.command, result, details.filter(Boolean).join('\n'), standing)) };
}

/** How many times in a row the model has finished without changing a file. A doubtful attempt counts as a fraction. */
function idleness(last: Check | undefined, now: { files: string; gist: string; hasActed: boolean }): number {
  if (last?.files !== now.files || last.isFirst) return 0;
  if (!now.hasActed) return last.idleFinishes + 1;
  // Work in ignored directories shows only in the check's output. But a random number changes the output too, so a
  // changed output slows the count and does not reset it, unless the files cannot be compared at all.
  const hasMoved = last.gist !== now.gist;
  if (now.files === UNKNOWN_FILES) return hasMoved ? 0 : last.idleFinishes + DOUBTFUL_ATTEMPT;
  return last.idleFinishes + (hasMoved ? DOUBTFUL_ATTEMPT : 1);
}
