// What the model and the user are told about the check.

import type { LostTest, TestComparison } from '../../../checks/compare-runs.ts';
import type { ConcernReview, ReviewConcern } from '../../../checks/events.ts';
import { type CommandEnd, describeEnd } from '../../../core/workspace.ts';
import { shellQuote } from '../../../util/shell.ts';
import { formatList, oneLine, pluralize } from '../../../util/text.ts';

export const checkRule = (command: string): string =>
  `The task is done only when this check passes. Each time you finish, the harness runs it without your background processes, so you need not run it last:\n${command}\nAdd tests freely. A change that an existing test would not pass, or to how the tests are run, goes to a reviewer.`;

export const PASSES_ALREADY =
  'It passes before any change, so it does not prove your work. Keep it passing, and add a test that fails without your change.';

export const failsAtFirst = (result: string, tests: string, output: string, mayGoOnFailing: boolean): string =>
  [
    `It fails now (${result}):`,
    tests,
    output,
    mayGoOnFailing &&
      'Those tests may go on failing unless the task is about them. No other may fail. Add a test that fails without your change.',
  ]
    .filter(Boolean)
    .join('\n');

const orBlocked = (mayBlock: boolean, condition: string): string => (mayBlock ? ` If ${condition}, call blocked.` : '');

export function failed(
  command: string,
  result: string,
  details: string,
  { isIdle, isLastChance, mayBlock }: { isIdle: boolean; isLastChance: boolean; mayBlock: boolean },
): string {
  const threat = isLastChance ? ', and the run fails if you finish like this again' : '';
  const warning = isIdle ? ` No file has changed since it last failed${threat}.` : '';
  const advice = `Fix the cause and finish again.${warning}${orBlocked(mayBlock, 'the check cannot be made to pass')}`;
  return `Not done: the check \`${command}\` failed (${result}).\n${details ? `${details}\n` : ''}\n${advice}`;
}

export const PROVES_NOTHING = 'as you have changed it, it passes without the feature too';

export const MUST_RUN = 'A test that does not run has not passed, whatever the exit code.';

/** Why a check counts as failed although its exit code was acceptable. */
export function shortfall(lost: readonly LostTest[], { failing }: TestComparison): string {
  if (lost.length) return `${pluralize(lost.length, 'test')} did not run`;
  return failing.length
    ? `${pluralize(failing.length, 'test')} failed`
    : 'the test runner was ended before it had finished';
}

export const noWork = (mayBlock: boolean): string =>
  `You have changed no file, and the check passed before you began, so it shows nothing. If the task needs changes, make them now: a reply with no call ends the run. If it needs none, answer again.${orBlocked(mayBlock, 'it cannot be done')}`;

export const needsIgnored = (paths: string[]): string =>
  `Not done: the check fails without ${formatList(paths, 8)}, which you made and git ignores, so a fresh clone would fail. Put the fix in files that are tracked. If the task really asks for an ignored file, finish again, and a reviewer will decide.`;

export const commandChanged = (from: string, to: string): string =>
  `the check's command was changed from \`${from}\` to \`${to}\``;

const bullets = (concerns: readonly ReviewConcern[]): string => concerns.map(({ what }) => `- ${what}`).join('\n');

export const rejected = ({ concerns, by, reason }: ConcernReview, mayBlock: boolean): string =>
  `Not done: the check passes, but these changes to what judges your work were rejected by ${by}:\n${bullets(concerns)}\n${reason ? `The reason: ${reason}\n` : ''}\nYour files are as you left them. Undo those changes, do the task without them, and finish again.${orBlocked(mayBlock, 'that cannot be done')}`;

export function stillRejected({ concerns, by, reason }: ConcernReview): string {
  const files = concerns.flatMap(({ paths }) => paths);
  return `The check passes only with changes that ${by} rejected, in ${formatList(files, 5) || 'its tests'}. ${oneLine(reason, 300)} To allow them, resume with --unprotect.`;
}

export const reviewQuestion = (concerns: readonly ReviewConcern[]): string =>
  `keep these changes to what judges its work:\n${bullets(concerns)}`;

export const waitingForReview = (concerns: readonly ReviewConcern[], reason: string, run: string): string =>
  `The check passes, but the reviewer gave no verdict on these changes to what judges the work${reason ? ` (${oneLine(reason, 200)})` : ''}:\n${bullets(concerns)}\nRead "longrein diff ${run}", answer with "longrein approve ${run}" or "longrein deny ${run} REASON", and resume.`;

export const describeResult = (end: CommandEnd, timeout: string): string =>
  end.how === 'timeout' ? `timed out after ${timeout}, the --verify-timeout` : describeEnd(end);

export const cannotRun = (shellError: string): string =>
  `The check cannot run: ${shellError}. Correct --verify, install what it needs with --setup, or name the program in the task if the model is to provide it.`;

export const neverPassed = (result: string): string =>
  `The check still fails (${result}), and the model keeps finishing with nothing changed.`;

export const REPORT_MISSING = 'the report that the check wrote at the start is missing';

export const suggestion = (command: string): string =>
  `No check is given, so "done" will be the model's word. This project's tests seem to run with: --verify ${shellQuote(command)}`;
