// Parses source files with tree-sitter, which is loaded on first use.
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import type { Node, Parser } from '@vscode/tree-sitter-wasm';

export const MAX_PARSED_CHARS = 1e6;
const PARSE_TIMEOUT_MS = 3000;
/**
 * On a pipeline that ends in an error, the bash grammar's memory use grows with the square of its length, and the
 * deadline does not stop that.
 */
const MAX_PIPES = 1000;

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

export type Language = keyof typeof EXTENSIONS;
export type Grammar = Exclude<Language, 'json' | 'yaml'>;

const LANGUAGE_BY_EXTENSION = new Map(
  Object.entries(EXTENSIONS).flatMap(([language, list]) => list.split(' ').map((each) => [each, language as Language])),
);

export function languageOf(path: string, text = ''): Language | undefined {
  const extension = extname(path).toLowerCase();
  if (extension) return LANGUAGE_BY_EXTENSION.get(extension);
  const hasShellShebang = /^#!.*\b(?:ba)?sh\b/.test(text.slice(0, 100));
  return hasShellShebang ? 'bash' : undefined;
}

const require = createRequire(import.meta.url);
const parsers = new Map<Grammar, Promise<Parser>>();
let initialised: Promise<void> | undefined;

async function loadParser(grammar: Grammar): Promise<Parser> {
  const treeSitter: typeof import('@vscode/tree-sitter-wasm') = require('@vscode/tree-sitter-wasm');
  initialised ??= treeSitter.Parser.init();
  await initialised;
  const file = require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`);
  return new treeSitter.Parser().setLanguage(await treeSitter.Language.load(file));
}

/** The tree is valid only while `use` runs. Resolves to undefined if parsing would take too much time or memory. */
export async function withSyntaxTree<T>(
  grammar: Grammar,
  text: string,
  use: (root: Node) => T,
): Promise<T | undefined> {
  if (grammar === 'bash' && maxPipelineLength(text) > MAX_PIPES) return undefined;
  const loading = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, loading);
  const parser = await loading;
  const deadline = performance.now() + PARSE_TIMEOUT_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  try {
    return tree ? use(tree.rootNode) : undefined;
  } finally {
    tree?.delete();
    parser.reset();
  }
}

/** An upper bound on the pipes in one pipeline, which continues past a line that ends in a pipe or a backslash. */
const maxPipelineLength = (script: string): number =>
  script
    .replace(/(?<=[|\\])\s+/g, '')
    .split('\n')
    .reduce((max, line) => Math.max(max, line.split('|').length - 1), 0);

export const nonNullNodes = (nodes: (Node | null)[]): Node[] => nodes.filter((node) => node !== null);
