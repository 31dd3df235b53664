// Runs the check in a subagent's worktree. Changes to tests are not reviewed here: that happens once, for all the work,
// when the run ends.
import { filesOfCheck, isTestPath } from '../../checks/classify.ts';
import { checkTimeOf } from '../../checks/events.ts';
import { type CheckOutcome, compareRuns, idsOf, type LostTest, passes, unexplainedLosses } from '../../checks/facts.ts';
import { failingTests, lostTests } from '../../checks/prompts.ts';
import { type CheckRun, runCheck, storedReport } from '../../checks/run-check.ts';
import { onlyAddsLines, startingFiles } from '../../checks/work.ts';
import { succeeded } from '../../core/workspace.ts';
import { listed, tellingLine } from '../../util/text.ts';
import type { Repository } from '../../workspace/git/repository.ts';
import type { SubagentWorktree, TeamContext } from './state.ts';

const MAX_OUTPUT_BYTES = 2000;
const WITHOUT_CHANGES = 'without these changes';

const runCheckIn = (folder: string, { host, run, settings }: TeamContext): Promise<CheckRun> =>
  runCheck(host, {
    command: settings.verify ?? '',
    folder,
    timeoutMs: checkTimeOf(run),
    startCommand: run.terms?.setup,
  });

/** Tests that no longer run, although none of the changed `files` could have renamed or removed them. */
function silentlyLostTests(before: CheckOutcome, now: CheckOutcome, files: string[]): LostTest[] {
  const { lost } = compareRuns(before, now);
  const hasChangedTests = files.some(
    (path) => isTestPath(path) || path.endsWith('.rs') || lost.some(({ file }) => file === path),
  );
  return hasChangedTests || !succeeded(now.end) ? [] : unexplainedLosses(lost, before.report, now.report);
}

/**
 * Run the check in a worktree. `passes` compares the result with the baseline from the start of the run. `files` are
 * the files that the subagent has changed.
 */
export async function checkWorktree(
  folder: string,
  files: string[],
  context: TeamContext,
): Promise<{ ran: CheckRun; passes: boolean }> {
  const { own, host, settings } = context;
  const ran = await runCheckIn(folder, context);
  const start = own.baseline ? { end: own.baseline.end, report: await storedReport(host, own.baseline.ref) } : ran;
  const isPassing = passes(start, ran, compareRuns(start, ran), settings.knownFailures);
  return { ran, passes: isPassing && !silentlyLostTests(start, ran, files).length };
}

/** Whether the subagent has changed the check itself, or has changed an existing test by more than adding lines. */
export async function hasEditedCheck(
  { base }: SubagentWorktree,
  git: Repository,
  { host, run, settings }: TeamContext,
): Promise<boolean> {
  const { snapshots } = host.workspace;
  const isCheckFile = await filesOfCheck(settings.verify ?? '', run.task, startingFiles(snapshots), snapshots);
  const now = await git.snapshot();
  for (const { path, isNew } of await git.changes(base, now)) {
    if (!isCheckFile(path) || (isNew && isTestPath(path))) continue;
    if (!isTestPath(path)) return true;
    const after = await git.textAt(now, path).catch(() => ''); // The test file was deleted.
    if (!onlyAddsLines(await git.textAt(base, path), after)) return true;
  }
  return false;
}

/**
 * Decide whether a subagent's changes may be merged. They are only a part of the work, so they need not make the check
 * pass, but they must break nothing that passes without them.
 */
export async function checkMerge(
  worktree: SubagentWorktree,
  files: string[],
  git: Repository,
  context: TeamContext,
): Promise<{ isRefused: boolean; text: string }> {
  const { ran, passes: isPassing } = await checkWorktree(worktree.folder, files, context);
  if (isPassing) return { isRefused: false, text: 'The check passes with them.' };

  const before = await runCheckIn(await git.addWorktree('_before', worktree.base), context);
  await git.removeWorktree('_before');
  const facts = compareRuns(before, ran);
  const lost = facts.endsEarly && succeeded(ran.end) ? facts.lost : silentlyLostTests(before, ran, files);
  const output = context.host.outputs.excerpt(ran.ref, { limit: MAX_OUTPUT_BYTES });
  const isBroken = facts.broken.length > 0 || lost.length > 0 || (succeeded(before.end) && !passes(before, ran, facts));
  if (!isBroken) {
    const why = facts.failing.length ? listed(idsOf(facts.failing), 5) : tellingLine(output, 200);
    return {
      isRefused: false,
      text: succeeded(ran.end) ? 'The check exits with 0 with them.' : `The check still fails: ${why}`,
    };
  }
  const summary = succeeded(before.end)
    ? `the check passes ${WITHOUT_CHANGES}, and fails with them.`
    : 'these changes break tests.';
  const details = [summary, failingTests(ran.report, facts, WITHOUT_CHANGES), lostTests(lost, WITHOUT_CHANGES), output];
  return { isRefused: true, text: details.filter(Boolean).join('\n') };
}
