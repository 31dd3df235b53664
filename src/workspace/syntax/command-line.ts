// Taking a command line apart into the simple commands that it runs and the files that it redirects to.
import { basename } from 'node:path';
import type { Node } from '@vscode/tree-sitter-wasm';
import { present, withTree } from './parse.ts';

export interface CommandLine {
  /** Each as its words, without their quotes. */
  commands: string[][];
  /** The files that it redirects from and to. */
  reads: string[];
  writes: string[];
  /** Some of what it runs cannot be told from its text. */
  hasUnknown: boolean;
}

const LONGEST = 200_000;
const DEEPEST = 3;
/** Of all its commands and redirections, where one within another counts again. */
const MOST = { characters: 5 * LONGEST, scripts: 200 };
const SHELLS = /^(?:ba|da|z|k)?sh$/;
/** They run the command that their later words make up. */
const WRAPPERS =
  /^(?:env|sudo|doas|xargs|timeout|nohup|setsid|nice|time|command|builtin|exec|stdbuf|watch|find|npx|bunx|uvx|ionice|flock|chronic|unbuffer|strace|parallel|busybox|corepack|cross-env|dotenv)$/;
const TWO_WORD_WRAPPERS = /^(?:(?:uv|poetry|pipenv|pipx|pdm|conda) run|(?:npm|pnpm|yarn|bundle) (?:exec|dlx))$/;

export const parseCommandLine = (text: string): Promise<CommandLine> => parse(text, 0, { ...MOST });

/** `left` is shared with the scripts within the line: each word behind a wrapper can begin one. */
async function parse(text: string, depth: number, left: typeof MOST): Promise<CommandLine> {
  const isTooMuch = text.length > LONGEST || depth > DEEPEST || --left.scripts < 0 || left.characters < 0;
  const parsed = isTooMuch ? undefined : await withTree('bash', text, (root) => partsOf(text, root, left));
  if (!parsed) return { commands: [], reads: [], writes: [], hasUnknown: true };

  for (const [program = '', ...rest] of parsed.commands.flatMap(invocationsOf)) {
    const name = basename(program);
    const flag = rest.findIndex((word) => /^-\w*c$/.test(word));
    const script =
      name === 'eval'
        ? rest.join(' ')
        : name === 'trap'
          ? rest[0]
          : SHELLS.test(name) && flag >= 0
            ? rest[flag + 1]
            : undefined;
    const isScriptFile = rest.some(
      (word, index) => /^--(?:version|help)$/.test(word) || (/^[\w./]/.test(word) && rest[index - 1] !== '-o'),
    );
    const readsItsInput = SHELLS.test(name) && flag < 0 && !isScriptFile;
    if (readsItsInput || (/^(?:source|\.)$/.test(name) && /^<\(|\$|^\/dev\//.test(rest[0] ?? '')))
      parsed.hasUnknown = true;
    // An alias that is given on the line can stand for any of git's commands.
    if (name === 'git' && rest.some((word) => /^alias\./i.test(word))) parsed.hasUnknown = true;
    if (script === undefined) continue;
    const inner = await parse(script, depth + 1, left);
    parsed.commands.push(...inner.commands);
    parsed.reads.push(...inner.reads);
    parsed.writes.push(...inner.writes);
    parsed.hasUnknown ||= inner.hasUnknown;
  }
  return parsed;
}

/** The command without its variables, and, behind a wrapper such as `env` or `xargs`, each that it may run. */
export function invocationsOf(words: string[]): string[][] {
  const own = words.slice(
    Math.max(
      0,
      words.findIndex((word) => !/^\w+=/.test(word)),
    ),
  );
  const name = basename(own[0] ?? '');
  return (WRAPPERS.test(name) || TWO_WORD_WRAPPERS.test(`${name} ${own[1]}`)) &&
    !/^command -[vV]$/.test(`${own[0]} ${own[1]}`)
    ? own.slice(0, 20).map((_, index) => own.slice(index))
    : [own];
}

function partsOf(text: string, root: Node, left: typeof MOST): CommandLine | undefined {
  const all = (...types: string[]): Node[] => present(root.descendantsOfType(types));
  for (const node of all('command', 'declaration_command', 'variable_assignment', 'file_redirect', 'heredoc_redirect'))
    left.characters -= node.endIndex - node.startIndex;
  if (left.characters < 0) return undefined;

  const commands = all('command').map(wordsOf);
  // `PATH=…` by itself changes what later commands are.
  const words = new Set(
    all('command', 'declaration_command').flatMap((node) => present(node.children).map(({ id }) => id)),
  );
  const settings = all('declaration_command', 'variable_assignment').filter(({ id }) => !words.has(id));
  const writes = all('file_redirect').flatMap((node) => {
    const target = node.childForFieldName('destination');
    const isFile =
      target &&
      target.type !== 'number' &&
      /^\d*&?>/.test(node.text) &&
      !/^\/dev\/(?:null|std(?:out|err))$/.test(target.text);
    return isFile ? [wordOf(target)] : [];
  });
  const reads = all('file_redirect').flatMap((node) => {
    const source = node.childForFieldName('destination');
    return source && /^\d*<(?!&)/.test(node.text) ? [wordOf(source)] : [];
  });
  const isComputed = all('command_name').some(({ text }) => /[$`*?{]/.test(text));
  return {
    commands: [...commands, ...settings.map(({ text }) => [text])],
    reads,
    writes,
    hasUnknown: root.hasError || isComputed || isMisread(text, root),
  };
}

/** Where the grammar finds no error, and yet reads a line otherwise than bash does. */
function isMisread(line: string, root: Node): boolean {
  const some = (type: string, holds: (node: Node) => boolean): boolean =>
    present(root.descendantsOfType(type)).some(holds);
  const unescaped = ({ text }: Node): string => text.replace(/\\./gs, '');
  const isPassedOver = ({ index }: RegExpExecArray): boolean =>
    root.descendantForIndex(index, index + 1)?.childCount !== 0;

  return (
    // It does not look into the backticks of a here-document, nor of `${a:-…}`.
    some('heredoc_redirect', ({ text }) => text.includes('`') && !/^<<-?\s*['"\\]/.test(text)) ||
    some('word', (word) => /[`\n]/.test(unescaped(word))) ||
    some('file_redirect', (redirect) => redirect.childrenForFieldName('destination').length > 1) ||
    // After `!` and `time` it takes the words of a loop for commands.
    some('command_name', ({ text }) => /^(?:then|do|esac|coproc|\})$/.test(text)) ||
    // It goes on with a command where a line begins with a backslash, and ends a word at some that bash does not.
    some('comment', ({ text }) => text.includes('\n')) ||
    [...line.matchAll(/\\[ \t]|(?<![ \t&|])\\\n/g)].some(isPassedOver)
  );
}

/** The grammar takes `'a'\b` for two words. */
function wordsOf(command: Node): string[] {
  const words: string[] = [];
  let end = -1;
  for (const node of present(command.namedChildren).filter(({ type }) => !type.endsWith('redirect'))) {
    words.push((node.startIndex === end ? words.pop() : '') + wordOf(node));
    end = node.endIndex;
  }
  return words;
}

function wordOf(node: Node): string {
  if (node.type === 'raw_string') return node.text.slice(1, -1);
  if (node.type === 'string') return node.text.slice(1, -1).replace(/\\(?:(["\\$`])|\n)/g, '$1');
  if (node.type === 'concatenation' || node.type === 'command_name') return present(node.children).map(wordOf).join('');
  return node.type === 'word' ? node.text.replace(/\\(.)/g, '$1') : node.text;
}
