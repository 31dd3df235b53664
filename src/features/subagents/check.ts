// Runs the check in a subagent's worktree. Changes to tests are not reviewed here: that happens once, for all the work,
// when the run ends.
import { createCheckFileMatcher, isTestPath } from '../../checks/changes/classify.ts';
import { loadStartingFiles, onlyAddsLines } from '../../checks/changes/work.ts';
import {
  type CheckOutcome,
  checkPasses,
  compareRuns,
  type LostTest,
  testIds,
  unexplainedLosses,
} from '../../checks/compare-runs.ts';
import { checkTimeoutMs } from '../../checks/events.ts';
import { formatFailingTests, formatLostTests } from '../../checks/prompts.ts';
import { type CheckRun, loadTestReport, runCheck } from '../../checks/run-check.ts';
import { succeeded } from '../../core/workspace.ts';
import { firstErrorLine, formatList } from '../../util/text.ts';
import type { GitRepository } from '../../workspace/git/repository.ts';
import type { SubagentWorktree, TeamContext } from './state.ts';

const MAX_OUTPUT_BYTES = 2000;
const WITHOUT_CHANGES = 'without these changes';

const runCheckIn = (folder: string, { host, run, settings }: TeamContext): Promise<CheckRun> =>
  runCheck(host, {
    command: settings.verify ?? '',
    folder,
    timeoutMs: checkTimeoutMs(run),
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
  const start = own.baseline ? { end: own.baseline.end, report: await loadTestReport(host, own.baseline.ref) } : ran;
  const isPassing = checkPasses(start, ran, compareRuns(start, ran), settings.knownFailures);
  return { ran, passes: isPassing && !silentlyLostTests(start, ran, files).length };
}

/** Whether the subagent has changed the check itself, or has changed an existing test by more than adding lines. */
export async function hasEditedCheck(
  { base }: SubagentWorktree,
  git: GitRepository,
  { host, run, settings }: TeamContext,
): Promise<boolean> {
  const { snapshots } = host.workspace;
  const isCheckFile = await createCheckFileMatcher(
    settings.verify ?? '',
    run.task,
    loadStartingFiles(snapshots),
    snapshots,
  );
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
  git: GitRepository,
  context: TeamContext,
): Promise<{ isRefused: boolean; text: string }> {
  const { ran, passes: isPassing } = await checkWorktree(worktree.folder, files, context);
  if (isPassing) return { isRefused: false, text: 'The check passes with them.' };

  const before = await runCheckIn(await git.addWorktree('_before', worktree.base), context);
  await git.removeWorktree('_before');
  const facts = compareRuns(before, ran);
  const lost = facts.endsEarly && succeeded(ran.end) ? facts.lost : silentlyLostTests(before, ran, files);
  const output = context.host.outputs.excerpt(ran.ref, { limit: MAX_OUTPUT_BYTES });
  const isBroken =
    facts.broken.length > 0 || lost.length > 0 || (succeeded(before.end) && !checkPasses(before, ran, facts));
  if (!isBroken) {
    const why = facts.failing.length ? formatList(testIds(facts.failing), 5) : firstErrorLine(output, 200);
    return {
      isRefused: false,
      text: succeeded(ran.end) ? 'The check exits with 0 with them.' : `The check still fails: ${why}`,
    };
  }
  const summary = succeeded(before.end)
    ? `the check passes ${WITHOUT_CHANGES}, and fails with them.`
    : 'these changes break tests.';
  const details = [
    summary,
    formatFailingTests(ran.report, facts, WITHOUT_CHANGES),
    formatLostTests(lost, WITHOUT_CHANGES),
    output,
  ];
  return { isRefused: true, text: details.filter(Boolean).join('\n') };
}
