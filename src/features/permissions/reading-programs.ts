// The programs that only read, each with the options under which that holds. An option that is not listed is taken to
// write or to run something, so an abbreviation or a newer option can only cause a question.

export interface ReadingProgram {
  /**
   * What it reads of the paths among its arguments: `nothing`, their `names` and sizes, the content of the `files` named,
   * or also that of `trees` of files which the command does not name.
   */
  reads: 'nothing' | 'names' | 'files' | 'trees';
  accepts(args: string[]): boolean;
}

interface Options {
  /** The letters of the short options that take no value. */
  flags?: string;
  /** The letters of those that take one. It is never a file's name, so it may be joined to the letter. */
  valued?: string;
  /** The names of the long options, with spaces between them. */
  long?: string;
  maxOperands?: number;
}

/** `--` does not end the options here, since it may itself be the value of one. */
function withOptions({ flags = '', valued = '', long = '', maxOperands = Infinity }: Options) {
  const short = new RegExp(`^-[${flags}\\d]*(?:[${valued}].*)?$`, 's');
  const names = new Set(['', ...long.split(/\s+/)]);
  const isKnown = (arg: string): boolean =>
    arg.startsWith('--') ? names.has(arg.slice(2).replace(/=.*/s, '')) : short.test(arg);
  return (args: string[]): boolean => {
    const options = args.filter((arg) => arg.startsWith('-') && arg !== '-');
    // After `--`, and for some programs after any operand, what looks like an option is an operand too.
    const firstOperand = args.findIndex((arg) => arg === '--' || !options.includes(arg));
    return options.every(isKnown) && (firstOperand < 0 || args.length - firstOperand <= maxOperands);
  };
}

const program = (reads: ReadingProgram['reads'], options: Options): ReadingProgram => ({
  reads,
  accepts: withOptions(options),
});
const HARMLESS: ReadingProgram = { reads: 'nothing', accepts: () => true };

const FIND_OPTIONS =
  /^-(?:i?(?:name|path|regex|wholename)|type|m(?:ax|in)depth|size|empty|newer|[acm](?:time|min)|perm|user|not|a|and|o|or|prune|print[0f]?|ls|quit|depth|xdev|executable|\d+\w?)$/;
/** A script of `sed` that prints lines by their numbers. Other scripts can write files and run commands. */
const PRINTS_LINES = /^(?:(?:\d+|\$)(?:,(?:\+?\d+|\$))?[pq](?:; ?|$))+$/;

const GREP_OPTIONS: Options = {
  flags: 'EFGPiwxvclLoqsbHhnrIazZ',
  valued: 'ABCem',
  long: `extended-regexp fixed-strings ignore-case word-regexp invert-match count files-with-matches files-without-match
    only-matching quiet line-number recursive include exclude exclude-dir color colour context after-context before-context
    max-count line-buffered no-filename with-filename regexp`,
};

const PROGRAMS: Record<string, ReadingProgram> = {
  ...Object.fromEntries(
    'echo pwd true false basename dirname tr seq sleep uname whoami id nproc which'
      .split(' ')
      .map((name) => [name, HARMLESS]),
  ),
  // With -v it sets a variable, and so does the format %n.
  printf: { reads: 'nothing', accepts: ([format = '']) => !/^-|%[^a-zA-Z%]*[hjlLtz]*n/.test(format) },
  date: { reads: 'nothing', accepts: (args) => args.every((arg) => /^(?:\+|-u$)/.test(arg)) },
  ls: program('names', { flags: 'aAlhRtrSdFipsnogGcuUvXCx', long: 'all color group-directories-first human-readable' }),
  tree: program('names', { flags: 'adfFishLIP', long: 'dirsfirst gitignore noreport' }),
  stat: program('names', { valued: 'cf', long: 'format' }),
  du: program('names', { flags: 'shackm', valued: 'd', long: 'max-depth exclude' }),
  df: program('names', { flags: 'hkiT' }),
  realpath: program('names', {}),
  readlink: program('names', { flags: 'f' }),
  find: { reads: 'names', accepts: (args) => args.every((arg) => !arg.startsWith('-') || FIND_OPTIONS.test(arg)) },
  cat: program('files', { flags: 'AbeEnstTv' }),
  head: program('files', { flags: 'qv', valued: 'nc', long: 'lines bytes' }),
  tail: program('files', { flags: 'qv', valued: 'nc', long: 'lines bytes' }),
  wc: program('files', { flags: 'lwcmL', long: 'lines words bytes chars' }),
  nl: program('files', { valued: 'bnwsv' }),
  tac: program('files', {}),
  file: program('files', { flags: 'bi', long: 'mime mime-type' }),
  cut: program('files', { flags: 's', valued: 'bcdf', long: 'delimiter fields characters' }),
  column: program('files', { flags: 't', valued: 's' }),
  sort: program('files', { flags: 'bdfghMnrsuVz', valued: 'kt', long: 'reverse unique numeric-sort key' }),
  // Its second operand is a file to write.
  uniq: program('files', { flags: 'cdiu', long: 'count', maxOperands: 1 }),
  cmp: program('files', { flags: 'ls' }),
  comm: program('files', {}),
  diff: program('files', { flags: 'uqwbBiyN', valued: 'U', long: 'unified brief color' }),
  md5sum: program('files', {}),
  sha256sum: program('files', {}),
  sed: {
    reads: 'files',
    accepts: ([flag, script = '', ...files]) =>
      flag === '-n' && PRINTS_LINES.test(script) && files.every((file) => !file.startsWith('-')),
  },
  jq: {
    reads: 'files',
    // A filter can read the environment, and files as modules.
    accepts: (args) =>
      withOptions({ flags: 'rcesSMj', long: 'raw-output compact-output slurp sort-keys' })(args) &&
      !args.some((arg) => /\b(?:env|ENV|import|include|modulemeta)\b/.test(arg)),
  },
  grep: program('files', GREP_OPTIONS),
  rg: program('trees', {
    flags: 'FPiSswxvcloqHInNuU',
    valued: 'ABCemgtTM',
    long: `files files-with-matches files-without-match count count-matches fixed-strings ignore-case smart-case word-regexp
      invert-match only-matching line-number no-line-number no-heading heading hidden no-ignore glob iglob type type-not
      context after-context before-context max-count max-depth max-columns color sort multiline regexp json stats`,
  }),
};

const HISTORY_OPTIONS: Options = {
  flags: 'pusbwiRMCz',
  valued: 'nUSG',
  long: `stat shortstat numstat summary name-only name-status cached staged patch no-patch unified word-diff color no-color
    check quiet exit-code diff-filter no-ext-diff ignore-all-space merge-base oneline graph decorate all branches format
    pretty abbrev-commit date since until after before author grep max-count skip reverse follow first-parent merges
    no-merges count`,
};

const GIT_COMMANDS: Record<string, ReadingProgram> = {
  status: program('names', { flags: 'sbz', valued: 'u', long: 'short branch porcelain untracked-files ignored' }),
  diff: program('trees', HISTORY_OPTIONS),
  log: program('trees', HISTORY_OPTIONS),
  show: program('trees', HISTORY_OPTIONS),
  blame: program('trees', { flags: 'wsle', valued: 'L', long: 'date porcelain' }),
  grep: program('trees', { ...GREP_OPTIONS, long: `${GREP_OPTIONS.long} cached untracked` }),
  'rev-list': program('names', { valued: 'n', long: 'count all max-count left-right' }),
  'rev-parse': program('names', { long: 'abbrev-ref short verify show-toplevel git-dir is-inside-work-tree' }),
  'merge-base': program('names', { long: 'is-ancestor' }),
  'ls-files': program('names', { flags: 'cdmosz', long: 'cached deleted modified others stage exclude-standard' }),
  'ls-tree': program('names', { flags: 'rdlt', long: 'name-only' }),
  describe: program('names', { long: 'tags always abbrev' }),
  // With an operand, these three create or change something.
  branch: program('names', { flags: 'arv', long: 'all remotes list show-current', maxOperands: 0 }),
  tag: program('names', { flags: 'ln', long: 'list sort', maxOperands: 0 }),
  remote: program('names', { flags: 'v', maxOperands: 0 }),
  stash: { reads: 'names', accepts: (args) => args.join(' ') === 'list' },
};

const lookUp = (table: Record<string, ReadingProgram>, name: string): ReadingProgram | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** What the command reads, and the arguments that may name it. Undefined unless the command is known only to read. */
export function classifyReading([name = '', ...rest]: string[]):
  | { reads: ReadingProgram['reads']; args: string[] }
  | undefined {
  const [subcommand = '', ...gitArgs] = rest.slice(rest[0] === '--no-pager' ? 1 : 0);
  const found = name === 'git' ? lookUp(GIT_COMMANDS, subcommand) : lookUp(PROGRAMS, name);
  const args = name === 'git' ? gitArgs : rest;
  if (!found?.accepts(args)) return undefined;
  const isRecursiveGrep = name === 'grep' && args.some((arg) => /^-[^-]*r|^--recursive/.test(arg));
  return { reads: isRecursiveGrep ? 'trees' : found.reads, args };
}

/** The options of `grep` and `rg` whose value is the next argument. */
const TAKES_NEXT_ARGUMENT =
  /^-[^-ABCemgtTM]*[ABCemgtTM]$|^--(?:include|exclude(?:-dir)?|(?:after-|before-)?context|max-\w+|regexp|i?glob|type(?:-not)?|sort)$/;

/** The paths that `grep` or `rg` is told to search: its operands, without the pattern and the values of options. */
export function searchedPaths(args: string[]): string[] {
  const operands = args.filter(
    (arg, index) => !arg.startsWith('-') && !TAKES_NEXT_ARGUMENT.test(args[index - 1] ?? ''),
  );
  const hasPatternOption = args.some((arg) => /^-[^-ABCmgtTM]*e|^--regexp/.test(arg));
  return operands.slice(hasPatternOption ? 0 : 1);
}
