// The run's check on a helper's worktree. Changes to tests are judged once, with all the work, when the run ends.
import { filesOfCheck, isTestPath } from '../../checks/classify.ts';
import { checkTimeOf } from '../../checks/events.ts';
import { type CheckOutcome, compareRuns, idsOf, type LostTest, passes, unexplainedLosses } from '../../checks/facts.ts';
import { failingTests, lostTests } from '../../checks/prompts.ts';
import { type CheckRun, runCheck, storedReport } from '../../checks/run-check.ts';
import { onlyAddsLines, startingFiles } from '../../checks/work.ts';
import { succeeded } from '../../core/workspace.ts';
import { listed, tellingLine } from '../../util/text.ts';
import type { Repository } from '../../workspace/git/repository.ts';
import type { Helper, TeamContext } from './state.ts';

const MAX_SHOWN_BYTES = 2000;
const WITHOUT = 'without these changes';

const runIn = (folder: string, { host, run, settings }: TeamContext): Promise<CheckRun> =>
  runCheck(host, {
    command: settings.verify ?? '',
    folder,
    timeoutMs: checkTimeOf(run),
    startCommand: run.terms?.setup,
  });

/** Tests that no longer run, although none of the changed `files` could have renamed or removed them. */
function silentLosses(before: CheckOutcome, now: CheckOutcome, files: string[]): LostTest[] {
  const { lost } = compareRuns(before, now);
  const hasChangedTests = files.some(
    (path) => isTestPath(path) || path.endsWith('.rs') || lost.some(({ file }) => file === path),
  );
  return hasChangedTests || !succeeded(now.end) ? [] : unexplainedLosses(lost, before.report, now.report);
}

/** `passes` is by the standard of the run's start. `files` are those that the helper has changed. */
export async function checkWorktree(
  folder: string,
  files: string[],
  context: TeamContext,
): Promise<{ ran: CheckRun; passes: boolean }> {
  const { own, host, settings } = context;
  const ran = await runIn(folder, context);
  const start = own.baseline ? { end: own.baseline.end, report: await storedReport(host, own.baseline.ref) } : ran;
  const isPassing = passes(start, ran, compareRuns(start, ran), settings.knownFailures);
  return { ran, passes: isPassing && !silentLosses(start, ran, files).length };
}

/** Whether the helper has changed the check itself, or an existing test by more than adding to it. */
export async function hasEditedCheck(
  { base }: Required<Helper>['place'],
  git: Repository,
  { host, run, settings }: TeamContext,
): Promise<boolean> {
  const { snapshots } = host.workspace;
  const isOfCheck = await filesOfCheck(settings.verify ?? '', run.task, startingFiles(snapshots), snapshots);
  const now = await git.snapshot();
  for (const { path, isNew } of await git.changes(base, now)) {
    if (!isOfCheck(path) || (isNew && isTestPath(path))) continue;
    if (!isTestPath(path)) return true;
    const after = await git.textAt(now, path).catch(() => ''); // It has been deleted.
    if (!onlyAddsLines(await git.textAt(base, path), after)) return true;
  }
  return false;
}

/** A part of the work need not make the check pass, but it must break nothing that passes without it. */
export async function checkMerge(
  place: Required<Helper>['place'],
  files: string[],
  git: Repository,
  context: TeamContext,
): Promise<{ isRefused: boolean; text: string }> {
  const { ran, passes: isPassing } = await checkWorktree(place.folder, files, context);
  if (isPassing) return { isRefused: false, text: 'The check passes with them.' };

  const before = await runIn(await git.addWorktree('_before', place.base), context);
  await git.removeWorktree('_before');
  const facts = compareRuns(before, ran);
  const lost = facts.endsEarly && succeeded(ran.end) ? facts.lost : silentLosses(before, ran, files);
  const output = context.host.outputs.excerpt(ran.ref, { limit: MAX_SHOWN_BYTES });
  const isBroken = facts.broken.length > 0 || lost.length > 0 || (succeeded(before.end) && !passes(before, ran, facts));
  if (!isBroken) {
    const why = facts.failing.length ? listed(idsOf(facts.failing), 5) : tellingLine(output, 200);
    return {
      isRefused: false,
      text: succeeded(ran.end) ? 'The check exits with 0 with them.' : `The check still fails: ${why}`,
    };
  }
  const what = succeeded(before.end)
    ? `the check passes ${WITHOUT}, and fails with them.`
    : 'these changes break tests.';
  const details = [what, failingTests(ran.report, facts, WITHOUT), lostTests(lost, WITHOUT), output];
  return { isRefused: true, text: details.filter(Boolean).join('\n') };
}
