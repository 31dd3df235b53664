// Parses a command line into the simple commands that it runs and the files that it redirects to and from.
import { basename } from 'node:path';
import type { Node } from '@vscode/tree-sitter-wasm';
import { nonNullNodes, withSyntaxTree } from './parse.ts';

export interface CommandLine {
  /** Each command as its words, with the quotes removed. */
  commands: string[][];
  /** Those of `commands` that may get input from a pipe, a file or a here-document. */
  withInput: string[][];
  /** The files that input is redirected from. */
  reads: string[];
  /** The files that output is redirected to. */
  writes: string[];
  /** Whether the line may run something that cannot be determined from its text. */
  hasUnknown: boolean;
  /** Whether the line is only lists and pipes of commands, whose words are as written but for `wildcards` and `~`. */
  isPlain: boolean;
  /** The words in which the shell expands `*` or `?`. */
  wildcards: string[];
}

const MAX_LINE_CHARS = 200_000;
const MAX_SCRIPT_DEPTH = 3;
const MAX_WRAPPER_WORDS = 20;
/**
 * The budget for a line and all its nested scripts. `characters` counts the text of commands and redirections, and
 * counts a nested one again.
 */
const PARSE_BUDGET = { characters: 5 * MAX_LINE_CHARS, scripts: 200 };
const SHELLS = /^(?:ba|da|z|k)?sh$/;
/** Programs that run the command given by their later arguments. */
const WRAPPERS =
  /^(?:env|sudo|doas|xargs|timeout|nohup|setsid|nice|time|command|builtin|exec|stdbuf|watch|find|npx|bunx|uvx|ionice|flock|chronic|unbuffer|strace|parallel|busybox|corepack|cross-env|dotenv)$/;
const TWO_WORD_WRAPPERS = /^(?:(?:uv|poetry|pipenv|pipx|pdm|conda) run|(?:npm|pnpm|yarn|bundle) (?:exec|dlx))$/;

const PLAIN_NODES = new Set(
  `program list pipeline command command_name variable_assignment variable_name word number string string_content
  raw_string concatenation redirected_statement file_redirect file_descriptor comment`.split(/\s+/),
);

export const parseCommandLine = (text: string): Promise<CommandLine> => parseScript(text, 0, { ...PARSE_BUDGET });

/** `budget` is shared with the nested scripts, because every word after a wrapper can begin one. */
async function parseScript(text: string, depth: number, budget: typeof PARSE_BUDGET): Promise<CommandLine> {
  const isOverLimit =
    text.length > MAX_LINE_CHARS || depth > MAX_SCRIPT_DEPTH || --budget.scripts < 0 || budget.characters < 0;
  const parsed = isOverLimit
    ? undefined
    : await withSyntaxTree('bash', text, (root) => extractCommands(text, root, budget));
  if (!parsed)
    return { commands: [], withInput: [], reads: [], writes: [], hasUnknown: true, isPlain: false, wildcards: [] };

  for (const [program = '', ...rest] of parsed.commands.flatMap(invocationsOf)) {
    const name = basename(program);
    if (runsUnknownCode(name, rest)) parsed.hasUnknown = true;
    const script = nestedScript(name, rest);
    if (script === undefined) continue;
    const inner = await parseScript(script, depth + 1, budget);
    parsed.commands.push(...inner.commands);
    parsed.withInput.push(...inner.withInput);
    parsed.reads.push(...inner.reads);
    parsed.writes.push(...inner.writes);
    parsed.hasUnknown ||= inner.hasUnknown;
    parsed.isPlain = false;
  }
  parsed.isPlain &&= !parsed.hasUnknown;
  return parsed;
}

/** The index of a shell's -c flag, which may be combined with others as in -lc. */
const commandFlagIndex = (args: string[]): number => args.findIndex((word) => /^-\w*c$/.test(word));

/** The shell code that a program is given as an argument, as by `eval`, `trap` and `bash -c`. */
function nestedScript(program: string, args: string[]): string | undefined {
  if (program === 'eval') return args.join(' ');
  if (program === 'trap') return args[0];
  const flag = commandFlagIndex(args);
  return SHELLS.test(program) && flag >= 0 ? args[flag + 1] : undefined;
}

function runsUnknownCode(program: string, args: string[]): boolean {
  // An alias that is defined on the command line can stand for any git command.
  if (program === 'git') return args.some((word) => /^alias\./i.test(word));
  // The sourced text comes from a process substitution, a variable or a device.
  if (program === 'source' || program === '.') return /^<\(|\$|^\/dev\//.test(args[0] ?? '');
  if (!SHELLS.test(program) || commandFlagIndex(args) >= 0) return false;

  // A shell with neither -c nor a script file runs whatever arrives on its stdin.
  const onlyPrintsInfo = args.some((word) => /^--(?:version|help)$/.test(word));
  const hasScriptFile = args.some((word, index) => /^[\w./]/.test(word) && args[index - 1] !== '-o');
  return !onlyPrintsInfo && !hasScriptFile;
}

/**
 * The command without its leading variable assignments. After a wrapper such as `env` or `xargs`, any word may begin
 * the wrapped command, so each of those suffixes is returned too.
 */
export function invocationsOf(words: string[]): string[][] {
  const programIndex = words.findIndex((word) => !/^\w+=/.test(word));
  const command = words.slice(Math.max(0, programIndex));
  const name = basename(command[0] ?? '');
  const isWrapper = WRAPPERS.test(name) || TWO_WORD_WRAPPERS.test(`${name} ${command[1]}`);
  // `command -v` looks a program up and does not run it.
  const isLookup = /^command -[vV]$/.test(`${command[0]} ${command[1]}`);
  if (!isWrapper || isLookup) return [command];
  return command.slice(0, MAX_WRAPPER_WORDS).map((_, index) => command.slice(index));
}

function extractCommands(text: string, root: Node, budget: typeof PARSE_BUDGET): CommandLine | undefined {
  const nodesOfType = (...types: string[]): Node[] => nonNullNodes(root.descendantsOfType(types));
  for (const node of nodesOfType(
    'command',
    'declaration_command',
    'variable_assignment',
    'file_redirect',
    'heredoc_redirect',
  ))
    budget.characters -= node.endIndex - node.startIndex;
  if (budget.characters < 0) return undefined;

  const commandNodes = nodesOfType('command');
  const commands = commandNodes.map(wordsOf);
  // Every command after a pipe is taken to get input, and with a redirection of input every command of the line is.
  const firstInput = Math.min(
    nodesOfType('|', '|&')[0]?.startIndex ?? Infinity,
    nodesOfType('heredoc_redirect', 'herestring_redirect').length ? 0 : Infinity,
  );
  // An assignment on its own, such as `PATH=…`, changes what later commands do, so it is listed as a command.
  const childIds = new Set(
    nodesOfType('command', 'declaration_command').flatMap((node) => nonNullNodes(node.children).map(({ id }) => id)),
  );
  const assignments = nodesOfType('declaration_command', 'variable_assignment').filter(({ id }) => !childIds.has(id));
  const writes = nodesOfType('file_redirect').flatMap((node) => {
    const target = node.childForFieldName('destination');
    const isFile =
      target &&
      target.type !== 'number' &&
      /^\d*&?>/.test(node.text) &&
      !/^\/dev\/(?:null|std(?:out|err))$/.test(target.text);
    return isFile ? [wordOf(target)] : [];
  });
  const reads = nodesOfType('file_redirect').flatMap((node) => {
    const source = node.childForFieldName('destination');
    return source && /^\d*<(?!&)/.test(node.text) ? [wordOf(source)] : [];
  });
  const isComputed = nodesOfType('command_name').some(({ text }) => /[$`*?{]/.test(text));
  return {
    commands: [...commands, ...assignments.map(({ text }) => [text])],
    withInput: commands.filter((_, index) => reads.length || (commandNodes[index]?.startIndex ?? 0) >= firstInput),
    reads,
    writes,
    hasUnknown: root.hasError || isComputed || isMisparsed(text, root),
    // The grammar takes these characters for spaces, and bash for part of a word.
    isPlain: !/[\r\f\v]/.test(text) && isPlain(root),
    wildcards: nodesOfType('word')
      .filter((word) => /[*?]/.test(word.text))
      .map((word) => wordOf(word.parent?.type === 'concatenation' ? word.parent : word)),
  };
}

function isPlain(root: Node): boolean {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!PLAIN_NODES.has(node.type) || hidesSomething(node)) return false;
    for (const child of nonNullNodes(node.namedChildren)) pending.push(child);
  }
  return true;
}

/** Whether a node of a plain type still means more than its text, or than what `extractCommands` makes of it. */
function hidesSomething(node: Node): boolean {
  switch (node.type) {
    case 'word':
      return /[$`{[]|^~[^/]|=~/.test(node.text);
    case 'string':
      return /[$`][^"]/.test(node.text.replace(/\\./gs, ''));
    case 'variable_assignment':
      return node.parent?.type !== 'command';
    case 'command':
    case 'concatenation': {
      // The grammar splits some words in two, and keeps the `$` of `$"…"` apart.
      const children = nonNullNodes(node.children);
      const isSplit = children.some((child, index) => child.startIndex === children[index - 1]?.endIndex);
      return children.some(({ isNamed }) => !isNamed) || (node.type === 'command' && isSplit);
    }
    case 'file_redirect':
      return !/^(?:\d?>&[12]|(?:\d?|&)(?:>>?|<) ?(?!\d+$)[^\s*?&<>|][^*?]*)$/.test(node.text);
    default:
      return false;
  }
}

/** Detects lines that the grammar parses without an error, but differently from bash. */
function isMisparsed(line: string, root: Node): boolean {
  const some = (type: string, predicate: (node: Node) => boolean): boolean =>
    nonNullNodes(root.descendantsOfType(type)).some(predicate);
  const unescaped = ({ text }: Node): string => text.replace(/\\./gs, '');
  const isOutsideToken = ({ index }: RegExpExecArray): boolean =>
    root.descendantForIndex(index, index + 1)?.childCount !== 0;

  return (
    // The grammar does not parse backticks in a here-document or in `${a:-…}`.
    some('heredoc_redirect', ({ text }) => text.includes('`') && !/^<<-?\s*['"\\]/.test(text)) ||
    some('word', (word) => /[`\n]/.test(unescaped(word))) ||
    some('file_redirect', (redirect) => redirect.childrenForFieldName('destination').length > 1) ||
    // After `!` and `time`, the grammar takes the keywords of a loop for commands.
    some('command_name', ({ text }) => /^(?:then|do|esac|coproc|\})$/.test(text)) ||
    // The grammar continues a command if the next line begins with a backslash, and ends a word at some escapes where
    // bash does not. It also continues one past a blank line that follows a backslash.
    some('comment', ({ text }) => text.includes('\n')) ||
    [...line.matchAll(/\\[ \t]|(?<![ \t&|])\\\n|\\\n[ \t]*\n/g)].some(isOutsideToken)
  );
}

/** Adjacent nodes are joined, because the grammar takes `'a'\b` for two words. */
function wordsOf(command: Node): string[] {
  const words: string[] = [];
  let end = -1;
  for (const node of nonNullNodes(command.namedChildren).filter(({ type }) => !type.endsWith('redirect'))) {
    words.push((node.startIndex === end ? words.pop() : '') + wordOf(node));
    end = node.endIndex;
  }
  return words;
}

function wordOf(node: Node): string {
  if (node.type === 'raw_string') return node.text.slice(1, -1);
  if (node.type === 'string') return node.text.slice(1, -1).replace(/\\(?:(["\\$`])|\n)/g, '$1');
  if (node.type === 'concatenation' || node.type === 'command_name')
    return nonNullNodes(node.children).map(wordOf).join('');
  return node.type === 'word' ? node.text.replace(/\\(.)/g, '$1') : node.text;
}
