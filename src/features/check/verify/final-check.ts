// The check when the model has answered: run it, compare it with the start, and judge the work if it passes.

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

interface FinalRun {
  command: string;
  ran: CheckRun;
  baseline: CheckOutcome;
  /** The files before the check ran, and as it left them. */
  work?: Work;
  afterCheck?: FileTree;
  beganAt: number;
  flaky: string[];
}

/** Returns the verdict if the check does not pass. Otherwise the result and the judgement are on record. */
export async function finalCheck(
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
  // A corrected check is held to the terms of the first list, which no reviewer can waive.
  if (command !== settings.verify && succeeded(baseline.end))
    return sendBack({ ...check, passed: false }, ran, facts, [], work, context, prompts.PROVES_NOTHING);
  if (!check.passed)
    return sendBack(check, ran, facts, facts.endsEarly || succeeded(ran.end) ? facts.lost : [], work, context);

  const { key, finding } = await judgeWork(
    { command, ran, baseline, work, afterCheck, beganAt, flaky: [...own.flaky, ...flaky] },
    context,
  );
  if ('notRun' in finding) return sendBack({ ...check, passed: false }, ran, facts, finding.notRun, work, context);
  await host.record(checked(check), judged({ ...finding, key }));
  return undefined;
}

/** The check on the starting files. It is run again if they, or the command, are not those of the last such run. */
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
  // With nothing to compare with, nothing is lost and nothing is proved.
  if (own.baseline?.command !== command) return { end: { how: 'exited', code: 0 }, report: NO_TESTS };
  return { end: own.baseline.end, report: await storedReport(host, own.baseline.ref) };
}

/** The tests that failed in the last check and pass now, if nothing that could explain it has changed. */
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
  // In a pause the user may have mended something that no file shows, such as a database.
  if (!turned.length || pauses.some(([from]) => from >= checkedAt)) return [];
  const ignored = await ignoredChanges(host.workspace, work.now, { from: checkedAt, to: beganAt, except: [] });
  return Object.values(ignored).flat().length ? [] : turned;
}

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

/** Finishes in a row that changed nothing. Some of them count for less than one. */
function idleness(last: Check | undefined, now: { files: string; gist: string; hasActed: boolean }): number {
  if (last?.files !== now.files || last.isFirst) return 0;
  if (!now.hasActed) return last.idleFinishes + 1;
  // Work in ignored folders shows only in what the check says. But so does a random number, so it cannot count as none.
  const hasMoved = last.gist !== now.gist;
  if (now.files === UNKNOWN_FILES) return hasMoved ? 0 : last.idleFinishes + 0.25;
  return last.idleFinishes + (hasMoved ? 0.25 : 1);
}
