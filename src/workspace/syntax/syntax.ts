// Finds the syntax errors in a source file.
import type { Node } from '@vscode/tree-sitter-wasm';
import { LARGEST_PARSED, languageOf, present, withTree } from './parse.ts';

export interface SyntaxFault {
  /** The offset of the error in the text. */
  index: number;
  /** How much of the text the parser gave up on. */
  length: number;
  message: string;
}

/** Also empty for a file that is too large or in an unknown language. */
export async function syntaxFaults(path: string, text: string): Promise<SyntaxFault[]> {
  const language = languageOf(path, text);
  if (!language || text.length > LARGEST_PARSED || !text.trim()) return [];
  if (language === 'json') return jsonFaults(path, text);
  if (language === 'yaml') return yamlFaults(text);
  return (await withTree(language, text, (root) => treeFaults(language, root, text))) ?? [];
}

async function jsonFaults(path: string, text: string): Promise<SyntaxFault[]> {
  const { visit, printParseErrorCode } = await import('jsonc-parser');
  const takesComments = /\.jsonc$|[tj]sconfig[^/]*$|\.vscode\/|devcontainer|\.eslintrc/i.test(path);
  const issues: SyntaxFault[] = [];
  visit(
    text,
    { onError: (code, index, length) => issues.push({ index, length, message: printParseErrorCode(code) }) },
    { disallowComments: !takesComments, allowTrailingComma: takesComments },
  );
  return issues;
}

async function yamlFaults(text: string): Promise<SyntaxFault[]> {
  const { parseAllDocuments, visit, isScalar } = (await import('yaml')).default;
  // The library's check for duplicate keys takes quadratic time, so they are found here instead.
  return parseAllDocuments(text, { prettyErrors: false, uniqueKeys: false }).flatMap((document) => {
    const issues = document.errors.map(({ pos: [index, end], message }) => ({ index, length: end - index, message }));
    visit(document, {
      Map(_, { items }) {
        const seen = new Set<unknown>();
        for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
          if (value !== '<<' && seen.has(value))
            issues.push({ index: range?.[0] ?? 0, length: 1, message: 'this key stands twice' });
          seen.add(value);
        }
      },
    });
    return issues;
  });
}

function treeFaults(language: string, root: Node, text: string): SyntaxFault[] {
  if (root.hasError) return errorNodes(root);
  if (language === 'bash') return strayKeywords(root);
  return language === 'python' ? [...indentationFaults(root, text), ...clauseFaults(root)] : [];
}

const faultAt = ({ startIndex, endIndex }: Node, message: string): SyntaxFault => ({
  index: startIndex,
  length: endIndex - startIndex,
  message,
});

function errorNodes(root: Node): SyntaxFault[] {
  const issues: SyntaxFault[] = [];
  for (const open = [root]; open.length; ) {
    const node = open.pop() as Node;
    const within = present(node.children).filter((child) => child.hasError || child.isMissing);
    if (node.isMissing) issues.push(faultAt(node, `missing ${node.type}`));
    else if (node.isError || !within.length) issues.push(faultAt(node, 'check its brackets, quotes and punctuation'));
    else for (const child of within.reverse()) open.push(child);
  }
  return issues;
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

/** The Python grammar also accepts a misaligned clause, a `try` without a handler, and Python 2's `print`. */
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

/** The bash grammar takes a closing keyword that has no opening one for a command. */
const strayKeywords = (root: Node): SyntaxFault[] =>
  present(root.descendantsOfType('command_name'))
    .filter(({ text }) => /^(?:then|elif|else|fi|do|done|esac|\})$/.test(text))
    .map((node) => faultAt(node, `${node.text} has nothing to belong to`));
