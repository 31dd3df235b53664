// What the text of the user's command suggests. These are hints: nothing here decides what runs.

/** The words that could be paths, also those after `=` or within quotes. */
export function wordsOf(command: string): string[] {
  const withoutQuotes = (word: string) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2');
  const whole = (command.match(/(?:"[^"]*"|'[^']*'|[^\s;&|<>()"'])+/g) ?? []).map(withoutQuotes);
  const values = whole.map((word) => word.slice(word.indexOf('=') + 1));
  return [...new Set([...values, ...command.split(/[\s;&|<>()"'=,]+/)])].filter(Boolean);
}

const partsOf = (command: string): string[] =>
  command
    .replace(/\d?>&\d/g, '')
    .split(/[;&|\n(`]+/)
    .map((part) => part.trim())
    .filter(Boolean);

/** It only looks at files, so no report can have been written. */
export const runsNoTests = (command: string): boolean =>
  !command.includes('>') &&
  partsOf(command).every((part) => /^(! +)?(test|\[\[?|true|false|exit|grep|cmp|diff|ls|cat|cd)( |$)/.test(part));

const RUNNER_CALL =
  /^(\w+=\S* +)*(npx +)?(\S*\/)?(pytest|jest|vitest|mocha|python[\d.]* -m (pytest|unittest)|node --test)( |$)/;

/** It starts one runner that has a probe, so all else on the output was printed by that runner's tests. */
export function isOneRunner(command: string): boolean {
  const [first = '', ...others] = partsOf(command).filter((part) => !part.startsWith('cd '));
  return others.length === 0 && RUNNER_CALL.test(first);
}

/** It runs something again after a failure. A report or a log cannot tell that from a run under another configuration. */
export const retriesOnFailure = (command: string): boolean =>
  /\buntil\b|&& *break\b|\|\| *(?! |true\b|:|exit\b|echo\b)/.test(command);
