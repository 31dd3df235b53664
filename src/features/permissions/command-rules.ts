// Which commands a `bash(…)` rule is for. One that allows is read narrowly, and one that denies or asks widely.
import { basename } from 'node:path';
import { fits } from '../../core/rules.ts';
import { invocationsOf } from '../../workspace/syntax/command-line.ts';

/** Their first argument is a file like the others, and no subcommand. */
const TAKES_FILES =
  /^(?:rm|rmdir|cp|mv|ln|cat|head|tail|touch|mkdir|chmod|chown|tee|kill|pkill|killall|curl|wget|ssh)$/;
const RUNS_SCRIPT = /^(?:(?:ba|da|z|k)?sh|source|\.|python[\d.]*|node|ruby|perl)$/;

/** Each line has spellings of one option or subcommand. `*` is for every program. */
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

/** A pattern names a command by its first words: `git log` is for `git log -3` too. */
export function commandFits(command: string[], pattern: string): boolean {
  const start = pattern.replace(/[: ]\*$/, '').replace(/\s+/g, ' ');
  return fits(command.join(' '), start) || fits(command.join(' '), `${start} *`);
}

/** Also with options between the words or in another order, by any path to the program, and behind `env` or `xargs`. */
export function restrictsCommand(pattern: string, command: string[]): boolean {
  const hasXargs = command.some((word) => basename(word) === 'xargs');
  const invocations = invocationsOf(hasXargs ? [...command, '$INPUT'] : command).flatMap(withScript);
  return readingsOf(pattern).some(
    (words) =>
      commandFits(command, words.join(' ')) ||
      invocations.some((each) => commandFits(atItsWorst(each, words), words.join(' ')) || hasWordsOf(words, each)),
  );
}

/** `test:*` is for `test` and for `test:unit`, and `.*` may have been meant as in a regular expression. */
function readingsOf(pattern: string): string[][] {
  const texts = new Set([pattern.replace(/:\*$/, ''), pattern, pattern.replaceAll('.*', '*')]);
  return [...texts].map((text) => {
    const words = (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
      word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
    );
    // Variables before a command can be set in other ways too.
    return words.slice(
      Math.max(
        0,
        words.findIndex((word) => !/^\w+=/.test(word)),
      ),
    );
  });
}

/** `bash deploy.sh` runs deploy.sh, and `python -m pip` runs pip. */
function withScript(command: string[]): string[][] {
  const first = command.findIndex((word, index) => index > 0 && !isOption(word));
  return first > 0 && RUNS_SCRIPT.test(basename(command[0] ?? '')) ? [command, command.slice(first)] : [command];
}

const isOption = (word: string): boolean => /^(?:-|\+[a-z])/i.test(word) && word !== '-';
const isVariable = (word: string): boolean => /[$`]/.test(word);

/** A variable may turn out to be the very word that the pattern has there. */
const atItsWorst = (command: string[], words: string[]): string[] =>
  command.map((word, index) => (isVariable(word) && words[index]) || word);

/** The same program, with all of the pattern's options, and its other words in their order. */
function hasWordsOf([wanted = '', ...words]: string[], [path = '', ...args]: string[]): boolean {
  const program = basename(path).toLowerCase();
  const names = [program, program.replace(/[\d.]+$/, '')];
  const name = names.find((each) => fits(each, basename(wanted).toLowerCase()));
  if (!name) return false;

  const synonyms = [SYNONYMS['*'], Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name] : []].flatMap((lines) => lines ?? []);
  const spellings = (word: string): string[] => synonyms.find((line) => line.includes(word)) ?? [word];
  const has = (option: string): boolean =>
    spellings(option).some((each) => args.some((arg) => isSameOption(each, arg)));
  const hasAll = (option: string): boolean =>
    has(option) || (/^-[a-z]{2,4}$/i.test(option) && [...option.slice(1)].every((letter) => has(`-${letter}`)));
  if (!words.filter(isOption).every(hasAll)) return false;

  // `--force=yes` is an option and its value.
  const given = args.flatMap((arg) => /^(--[^=]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  let isSubcommand = !TAKES_FILES.test(name) && !wanted.includes('*');
  let from = 0;
  for (const word of words) {
    isSubcommand &&= /^[a-z][a-z-]*\*?$/i.test(word);
    if (isOption(word) || word === '*') continue;
    const at = given.findIndex((arg, index) => index >= from && spellings(word).some((each) => mayBe(arg, each)));
    // Only options and their values stand before a subcommand: `git commit -m push` is no push.
    const isOptionOrValue = (arg: string, index: number): boolean => isOption(arg) || isOption(given[index - 1] ?? '');
    if (at < 0 || (isSubcommand && !given.slice(0, at).every(isOptionOrValue))) return false;
    [from, isSubcommand] = [at + 1, false];
  }
  return true;
}

function isSameOption(option: string, arg: string): boolean {
  const [name = ''] = arg.split('=');
  if (fits(arg, option) || name === option) return true;
  // Many programs take the start of a long option, and several short ones in one word.
  if (option.startsWith('--')) return name.length > 4 && option.startsWith(name) && !option.includes('=');
  return option.length === 2 && /^-[a-z]+$/i.test(arg) && arg.includes(option.slice(1));
}

/** The shell may make another word of one that has a variable, a wildcard or braces. */
function mayBe(arg: string, word: string): boolean {
  if (isVariable(arg)) return true;
  const plain = (text: string): string => text.toLowerCase().replace(/^\.\/(?=.)|(?<=.)\/$/g, '');
  return fits(plain(arg), plain(word)) || fits(plain(word), plain(arg).replace(/\{[^}]*,[^}]*\}|\[[^\]]+\]|\?/g, '*'));
}
