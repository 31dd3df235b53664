// Finding the syntax errors of a file. Parsers load on first use.
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import type { Language, Node } from '@vscode/tree-sitter-wasm';

export interface SyntaxFault {
  /** Where it starts in the text, and how much of the text the parser gave up on. */
  index: number;
  length: number;
  message: string;
}

const LARGEST_PARSED = 1e6;
const PARSE_MS = 3000;

const EXTENSIONS = {
  javascript: '.js .mjs .cjs .jsx',
  typescript: '.ts .mts .cts',
  tsx: '.tsx',
  python: '.py .pyi',
  go: '.go',
  rust: '.rs',
  java: '.java',
  cpp: '.c .h .cc .cpp .cxx .hh .hpp .hxx',
  bash: '.sh .bash',
  json: '.json .jsonc',
  yaml: '.yaml .yml',
};

/** Empty too for a file that is too large, or in a language that is not known. */
export async function syntaxFaults(path: string, text: string): Promise<SyntaxFault[]> {
  const extension = extname(path).toLowerCase() || (/^#!.*\b(?:ba)?sh\b/.test(text.slice(0, 100)) ? '.sh' : '');
  const [language] = Object.entries(EXTENSIONS).find(([, list]) => list.split(' ').includes(extension)) ?? [];
  if (!language || text.length > LARGEST_PARSED || !text.trim()) return [];
  if (language === 'json') return jsonFaults(path, text);
  return language === 'yaml' ? yamlFaults(text) : treeFaults(language, text);
}

async function jsonFaults(path: string, text: string): Promise<SyntaxFault[]> {
  const { visit, printParseErrorCode } = await import('jsonc-parser');
  const takesComments = /\.jsonc$|[tj]sconfig[^/]*$|\.vscode\/|devcontainer|\.eslintrc/i.test(path);
  const faults: SyntaxFault[] = [];
  visit(
    text,
    { onError: (code, index, length) => faults.push({ index, length, message: printParseErrorCode(code) }) },
    { disallowComments: !takesComments, allowTrailingComma: takesComments },
  );
  return faults;
}

async function yamlFaults(text: string): Promise<SyntaxFault[]> {
  const { parseAllDocuments, visit, isScalar } = (await import('yaml')).default;
  // Its own search for keys that stand twice takes quadratic time.
  return parseAllDocuments(text, { prettyErrors: false, uniqueKeys: false }).flatMap((document) => {
    const faults = document.errors.map(({ pos: [index, end], message }) => ({ index, length: end - index, message }));
    visit(document, {
      Map(_, { items }) {
        const seen = new Set<unknown>();
        for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
          if (value !== '<<' && seen.has(value))
            faults.push({ index: range?.[0] ?? 0, length: 1, message: 'this key stands twice' });
          seen.add(value);
        }
      },
    });
    return faults;
  });
}

const require = createRequire(import.meta.url);
const languages = new Map<string, Promise<Language>>();
let initialised: Promise<void> | undefined;

async function treeFaults(name: string, text: string): Promise<SyntaxFault[]> {
  const treeSitter: typeof import('@vscode/tree-sitter-wasm') = require('@vscode/tree-sitter-wasm');
  initialised ??= treeSitter.Parser.init();
  await initialised;
  const grammar = require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  const language = languages.get(name) ?? treeSitter.Language.load(grammar);
  languages.set(name, language);

  const parser = new treeSitter.Parser().setLanguage(await language);
  const deadline = performance.now() + PARSE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  try {
    if (!tree) return [];
    const faults = errorNodes(tree.rootNode);
    if (faults.length) return faults;
    if (name === 'bash') return strayKeywords(tree.rootNode);
    return name === 'python' ? [...indentationFaults(tree.rootNode, text), ...clauseFaults(tree.rootNode)] : [];
  } finally {
    tree?.delete();
    parser.delete();
  }
}

const faultAt = ({ startIndex, endIndex }: Node, message: string): SyntaxFault => ({
  index: startIndex,
  length: endIndex - startIndex,
  message,
});

const present = (nodes: (Node | null)[]): Node[] => nodes.filter((node) => node !== null);

function errorNodes(root: Node): SyntaxFault[] {
  const faults: SyntaxFault[] = [];
  for (const open = root.hasError ? [root] : []; open.length; ) {
    const node = open.pop() as Node;
    const within = present(node.children).filter((child) => child.hasError || child.isMissing);
    if (node.isMissing) faults.push(faultAt(node, `missing ${node.type}`));
    else if (node.isError || !within.length) faults.push(faultAt(node, 'check its brackets, quotes and punctuation'));
    else for (const child of within.reverse()) open.push(child);
  }
  return faults;
}

/** The Python grammar accepts an empty block, and statements that do not line up. */
function indentationFaults(root: Node, text: string): SyntaxFault[] {
  const indentOf = ({ startIndex, startPosition }: Node): string =>
    text.slice(startIndex - startPosition.column, startIndex);
  return [root, ...present(root.descendantsOfType('block'))].flatMap((block) => {
    const statements = present(block.namedChildren).filter(({ type }) => !/^(?:comment|line_continuation)$/.test(type));
    if (!statements.length) return block === root ? [] : [faultAt(block, 'expected an indented block')];
    const startingLines = statements.filter((statement) => !indentOf(statement).trim());
    const wanted = block === root || !startingLines[0] ? '' : indentOf(startingLines[0]);
    return startingLines
      .filter((statement) => indentOf(statement) !== wanted)
      .map((statement) => faultAt(statement, 'indentation does not match its block'));
  });
}

/** It also accepts a clause out of line, a `try` alone, and Python 2's `print`. */
function clauseFaults(root: Node): SyntaxFault[] {
  const clauses = ['elif_clause', 'else_clause', 'except_clause', 'finally_clause'];
  return present(root.descendantsOfType([...clauses, 'try_statement', 'print_statement'])).flatMap((node) => {
    if (node.type === 'print_statement')
      return node.text.includes('>>') ? [] : [faultAt(node, 'print needs parentheses')];
    if (node.type === 'try_statement') {
      const isHandled = present(node.namedChildren).some(({ type }) => /^(?:except|finally)/.test(type));
      return isHandled ? [] : [faultAt(node, 'try needs except or finally')];
    }
    const isInLine = node.startPosition.column === node.parent?.startPosition.column;
    return isInLine ? [] : [faultAt(node, 'it does not line up with its statement')];
  });
}

/** The bash grammar takes a closing keyword without an opening one for a command. */
const strayKeywords = (root: Node): SyntaxFault[] =>
  present(root.descendantsOfType('command_name'))
    .filter(({ text }) => /^(?:then|elif|else|fi|do|done|esac|\})$/.test(text))
    .map((node) => faultAt(node, `${node.text} has nothing to belong to`));
