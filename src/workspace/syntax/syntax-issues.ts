// Finds the syntax errors in a source file.
import type { Node } from '@vscode/tree-sitter-wasm';
import { languageOf, MAX_PARSED_CHARS, nonNullNodes, withSyntaxTree } from './parse.ts';

export interface SyntaxIssue {
  /** The offset of the error in the text. */
  index: number;
  /** How much of the text the parser gave up on. */
  length: number;
  message: string;
}

/** Also empty for a file that is too large or in an unknown language. */
export async function findSyntaxIssues(path: string, text: string): Promise<SyntaxIssue[]> {
  const language = languageOf(path, text);
  if (!language || text.length > MAX_PARSED_CHARS || !text.trim()) return [];
  if (language === 'json') return jsonIssues(path, text);
  if (language === 'yaml') return yamlIssues(text);
  return (await withSyntaxTree(language, text, (root) => treeIssues(language, root, text))) ?? [];
}

async function jsonIssues(path: string, text: string): Promise<SyntaxIssue[]> {
  const { visit, printParseErrorCode } = await import('jsonc-parser');
  const allowsComments = /\.jsonc$|[tj]sconfig[^/]*$|\.vscode\/|devcontainer|\.eslintrc/i.test(path);
  const issues: SyntaxIssue[] = [];
  visit(
    text,
    { onError: (code, index, length) => issues.push({ index, length, message: printParseErrorCode(code) }) },
    { disallowComments: !allowsComments, allowTrailingComma: allowsComments },
  );
  return issues;
}

async function yamlIssues(text: string): Promise<SyntaxIssue[]> {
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

function treeIssues(language: string, root: Node, text: string): SyntaxIssue[] {
  if (root.hasError) return errorNodeIssues(root);
  if (language === 'bash') return strayKeywordIssues(root);
  return language === 'python' ? [...indentationIssues(root, text), ...clauseIssues(root)] : [];
}

const issueAt = ({ startIndex, endIndex }: Node, message: string): SyntaxIssue => ({
  index: startIndex,
  length: endIndex - startIndex,
  message,
});

function errorNodeIssues(root: Node): SyntaxIssue[] {
  const issues: SyntaxIssue[] = [];
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop() as Node;
    const brokenChildren = nonNullNodes(node.children).filter((child) => child.hasError || child.isMissing);
    if (node.isMissing) issues.push(issueAt(node, `missing ${node.type}`));
    else if (node.isError || !brokenChildren.length)
      issues.push(issueAt(node, 'check its brackets, quotes and punctuation'));
    else for (const child of brokenChildren.reverse()) pending.push(child);
  }
  return issues;
}

/** The Python grammar accepts an empty block, and statements that do not line up. */
function indentationIssues(root: Node, text: string): SyntaxIssue[] {
  const indentOf = ({ startIndex, startPosition }: Node): string =>
    text.slice(startIndex - startPosition.column, startIndex);
  return [root, ...nonNullNodes(root.descendantsOfType('block'))].flatMap((block) => {
    const statements = nonNullNodes(block.namedChildren).filter(
      ({ type }) => !/^(?:comment|line_continuation)$/.test(type),
    );
    if (!statements.length) return block === root ? [] : [issueAt(block, 'expected an indented block')];
    const startingLines = statements.filter((statement) => !indentOf(statement).trim());
    const expectedIndent = block === root || !startingLines[0] ? '' : indentOf(startingLines[0]);
    return startingLines
      .filter((statement) => indentOf(statement) !== expectedIndent)
      .map((statement) => issueAt(statement, 'indentation does not match its block'));
  });
}

/** The Python grammar also accepts a misaligned clause, a `try` without a handler, and Python 2's `print`. */
function clauseIssues(root: Node): SyntaxIssue[] {
  const clauses = ['elif_clause', 'else_clause', 'except_clause', 'finally_clause'];
  return nonNullNodes(root.descendantsOfType([...clauses, 'try_statement', 'print_statement'])).flatMap((node) => {
    if (node.type === 'print_statement')
      return node.text.includes('>>') ? [] : [issueAt(node, 'print needs parentheses')];
    if (node.type === 'try_statement') {
      const isHandled = nonNullNodes(node.namedChildren).some(({ type }) => /^(?:except|finally)/.test(type));
      return isHandled ? [] : [issueAt(node, 'try needs except or finally')];
    }
    const isAligned = node.startPosition.column === node.parent?.startPosition.column;
    return isAligned ? [] : [issueAt(node, 'it does not line up with its statement')];
  });
}

/** The bash grammar takes a closing keyword that has no opening one for a command. */
const strayKeywordIssues = (root: Node): SyntaxIssue[] =>
  nonNullNodes(root.descendantsOfType('command_name'))
    .filter(({ text }) => /^(?:then|elif|else|fi|do|done|esac|\})$/.test(text))
    .map((node) => issueAt(node, `${node.text} has nothing to belong to`));
