// Matches commands against `bash(…)` rules. An allow rule matches narrowly, and a deny or ask rule matches widely.
import { basename } from 'node:path';
import { matchesWildcard } from '../../core/rules.ts';
import { invocationsOf } from '../../workspace/syntax/command-line.ts';

/** Programs without subcommands: their first argument is an ordinary operand. */
const HAS_NO_SUBCOMMANDS =
  /^(?:rm|rmdir|cp|mv|ln|cat|head|tail|touch|mkdir|chmod|chown|tee|kill|pkill|killall|curl|wget|ssh)$/;
const INTERPRETERS = /^(?:(?:ba|da|z|k)?sh|source|\.|python[\d.]*|node|ruby|perl)$/;

/** By program, groups of spellings that mean the same option or subcommand. The key `*` applies to every program. */
const SYNONYMS: Record<string, string[][]> = {
  '*': [['-f', '--force']],
  rm: [['-r', '-R', '--recursive']],
  chmod: [['-R', '--recursive']],
  chown: [['-R', '--recursive']],
  git: [['-d', '--delete']],
  curl: [['-X', '--request']],
  npm: [
    ['install', 'i', 'add'],
    ['run', 'run-script'],
    ['uninstall', 'remove', 'rm', 'un'],
    ['-g', '--global'],
  ],
  pnpm: [
    ['install', 'i'],
    ['-g', '--global'],
  ],
};

/** The narrow match: the command starts with the pattern's words, so `git log` matches `git log -3` too. */
export function matchesCommandPrefix(command: string[], pattern: string): boolean {
  const start = pattern.replace(/[: ]\*$/, '').replace(/\s+/g, ' ');
  return matchesWildcard(command.join(' '), start) || matchesWildcard(command.join(' '), `${start} *`);
}

/**
 * The wide match. It also holds with options between the words or in another order, with any path to the program, and
 * behind a wrapper such as `env` or `xargs`.
 */
export function restrictsCommand(pattern: string, command: string[]): boolean {
  const hasXargs = command.some((word) => basename(word) === 'xargs');
  const invocations = invocationsOf(hasXargs ? [...command, '$INPUT'] : command).flatMap(withScript);
  return patternVariants(pattern).some(
    (words) =>
      matchesCommandPrefix(command, words.join(' ')) ||
      invocations.some(
        (each) =>
          matchesCommandPrefix(assumeVariablesMatch(each, words), words.join(' ')) || matchesLoosely(words, each),
      ),
  );
}

/**
 * The ways to read a pattern, each as a list of words. `test:*` matches both `test` and `test:unit`, and `.*` may have
 * been meant as in a regular expression.
 */
function patternVariants(pattern: string): string[][] {
  const texts = new Set([pattern.replace(/:\*$/, ''), pattern, pattern.replaceAll('.*', '*')]);
  return [...texts].map((text) => {
    const words = (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
      word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
    );
    // Leading assignments such as `CI=1` are dropped, because a variable can be set in other ways too.
    const programAt = words.findIndex((word) => !/^\w+=/.test(word));
    return programAt > 0 ? words.slice(programAt) : words;
  });
}

/**
 * The command, and the script that it runs if it is an interpreter: `bash deploy.sh` runs deploy.sh, and `python -m
 * pip` runs pip.
 */
function withScript(command: string[]): string[][] {
  const first = command.findIndex((word, index) => index > 0 && !isOption(word));
  return first > 0 && INTERPRETERS.test(basename(command[0] ?? '')) ? [command, command.slice(first)] : [command];
}

const isOption = (word: string): boolean => /^(?:-|\+[a-z])/i.test(word) && word !== '-';
const isVariable = (word: string): boolean => /[$`]/.test(word);

/**
 * Replaces each word that has a variable with the pattern's word at that position, since it may expand to just that.
 */
const assumeVariablesMatch = (command: string[], words: string[]): string[] =>
  command.map((word, index) => (isVariable(word) ? words[index] || word : word));

/**
 * Whether the command runs the pattern's program with all of the pattern's options, and with its other words in order.
 */
function matchesLoosely([wantedProgram = '', ...words]: string[], [path = '', ...args]: string[]): boolean {
  const program = basename(path).toLowerCase();
  // `python3.12` also counts as `python`.
  const names = [program, program.replace(/[\d.]+$/, '')];
  const name = names.find((each) => matchesWildcard(each, basename(wantedProgram).toLowerCase()));
  if (!name) return false;

  const programSynonyms = Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name] : undefined;
  const synonyms = [...(SYNONYMS['*'] ?? []), ...(programSynonyms ?? [])];
  const spellings = (word: string): string[] => synonyms.find((line) => line.includes(word)) ?? [word];
  const hasOption = (option: string): boolean =>
    spellings(option).some((each) => args.some((arg) => isSameOption(each, arg)));
  // `-rf` in the pattern also matches `-r -f`.
  const hasOptionOrLetters = (option: string): boolean =>
    hasOption(option) ||
    (/^-[a-z]{2,4}$/i.test(option) && [...option.slice(1)].every((letter) => hasOption(`-${letter}`)));
  if (!words.filter(isOption).every(hasOptionOrLetters)) return false;

  // `--force=yes` is an option and its value.
  const splitArgs = args.flatMap((arg) => /^(--[^=]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  let isSubcommand = !HAS_NO_SUBCOMMANDS.test(name) && !wantedProgram.includes('*');
  let from = 0;
  for (const word of words) {
    isSubcommand &&= /^[a-z][a-z-]*\*?$/i.test(word);
    if (isOption(word) || word === '*') continue;
    const at = splitArgs.findIndex(
      (arg, index) => index >= from && spellings(word).some((each) => mayExpandTo(arg, each)),
    );
    // Only options and their values stand before a subcommand: `git commit -m push` is no push.
    const isOptionOrValue = (arg: string, index: number): boolean =>
      isOption(arg) || isOption(splitArgs[index - 1] ?? '');
    if (at < 0 || (isSubcommand && !splitArgs.slice(0, at).every(isOptionOrValue))) return false;
    from = at + 1;
    isSubcommand = false;
  }
  return true;
}

function isSameOption(option: string, arg: string): boolean {
  const [name = ''] = arg.split('=');
  if (matchesWildcard(arg, option) || name === option) return true;
  // Many programs accept a prefix of a long option, and several short options joined in one word.
  if (option.startsWith('--')) return name.length > 4 && option.startsWith(name) && !option.includes('=');
  return option.length === 2 && /^-[a-z]+$/i.test(arg) && arg.includes(option.slice(1));
}

/** Whether `arg` is `word`, or could become it when the shell expands variables, wildcards and braces. */
function mayExpandTo(arg: string, word: string): boolean {
  if (isVariable(arg)) return true;
  const normalize = (text: string): string => text.toLowerCase().replace(/^\.\/(?=.)|(?<=.)\/$/g, '');
  const argAsWildcard = normalize(arg).replace(/\{[^}]*,[^}]*\}|\[[^\]]+\]|\?/g, '*');
  return matchesWildcard(normalize(arg), normalize(word)) || matchesWildcard(normalize(word), argAsWildcard);
}
