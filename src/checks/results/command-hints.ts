// Heuristics on the text of the check's command. They guide how results are read, and never change what runs.

/** The words that could be paths, also those after `=` or within quotes. */
export function pathLikeWords(command: string): string[] {
  const withoutQuotes = (word: string) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2');
  const whole = (command.match(/(?:"[^"]*"|'[^']*'|[^\s;&|<>()"'])+/g) ?? []).map(withoutQuotes);
  const values = whole.map((word) => word.slice(word.indexOf('=') + 1));
  return [...new Set([...values, ...command.split(/[\s;&|<>()"'=,]+/)])].filter(Boolean);
}

const splitCommands = (command: string): string[] =>
  command
    .replace(/\d?>&\d/g, '')
    .split(/[;&|\n(`]+/)
    .map((part) => part.trim())
    .filter(Boolean);

/** Whether the command only inspects files, so that it cannot have written a report. */
export const runsNoTests = (command: string): boolean =>
  !command.includes('>') &&
  splitCommands(command).every((part) => /^(! +)?(test|\[\[?|true|false|exit|grep|cmp|diff|ls|cat|cd)( |$)/.test(part));

const RUNNER_CALL =
  /^(\w+=\S* +)*(npx +)?(\S*\/)?(pytest|jest|vitest|mocha|python[\d.]* -m (pytest|unittest)|node --test)( |$)/;

/**
 * Whether the command starts just one runner, which has a probe. Any other results in the output were then printed by
 * that runner's tests.
 */
export function isOneRunner(command: string): boolean {
  const [first = '', ...others] = splitCommands(command).filter((part) => !part.startsWith('cd '));
  return others.length === 0 && RUNNER_CALL.test(first);
}

/**
 * Whether the command runs something again after a failure. In a report or a log, such a retry looks the same as a run
 * under another configuration.
 */
export const retriesOnFailure = (command: string): boolean =>
  /\buntil\b|&& *break\b|\|\| *(?! |true\b|:|exit\b|echo\b)/.test(command);
