// What the model and the user are told about the check.
import { type CommandEnd, describeEnd } from '../../core/workspace.ts';

export const rule = (command: string): string =>
  `The task is done only when this check passes. The harness runs it each time you finish, so you need not run it last:\n${command}`;

export const passesAlready =
  'It passes before any change, so it does not prove your work. Keep it passing, and test your work too.';

export const failsAtFirst = (result: string, output: string): string => `It fails now (${result}):\n${output}`.trim();

export function sentBack(
  command: string,
  result: string,
  output: string,
  { isIdle, isLastChance, mayBlock }: Record<'isIdle' | 'isLastChance' | 'mayBlock', boolean>,
): string {
  const threat = isLastChance ? ', and the run fails if you finish like this again' : '';
  const warning = isIdle ? ` No file has changed since it last failed${threat}.` : '';
  const advice = `Mend the cause and finish again.${warning}${mayBlock ? ' If the check cannot be made to pass, call blocked.' : ''}`;
  return `Not done: the check \`${command}\` failed (${result}).\n${output ? `${output}\n` : ''}\n${advice}`;
}

export const resultOf = (end: CommandEnd, timeout: string): string =>
  end.how === 'timeout' ? `timed out after ${timeout}, the --verify-timeout` : describeEnd(end);

export const cannotRun = (complaint: string): string =>
  `The check cannot run: ${complaint}. Correct --verify, or name the program in the task if the model is to provide it.`;

export const neverPassed = (result: string): string =>
  `The check still fails (${result}), and the model keeps finishing with nothing changed.`;

export const UNEXPLAINED = ', with no change seen in the files. Look at what the run did to ignored ones';
