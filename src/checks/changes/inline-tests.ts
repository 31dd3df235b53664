// Finds tests inside source files: Rust's test modules, and doctests in Rust and Python.
import type { Node } from '@vscode/tree-sitter-wasm';
import { nonNullNodes, withSyntaxTree } from '../../workspace/syntax/parse.ts';

const TEST_ATTRIBUTE = /^#\[(?:cfg\((?:all\()?(?:[^()]*,\s*)?test\b|(?:\w+::)*test\b)/;

interface RustParts {
  code: string;
  tests: string;
}

/** Separates the top-level items that exist only for tests from the rest. Returns undefined if parsing fails. */
export async function splitRustTests(text: string): Promise<RustParts | undefined> {
  if (!/#\[[^\]]*\btest\b/.test(text)) return { code: text, tests: '' };
  return withSyntaxTree('rust', text, (root) => {
    const parts = { code: '', tests: '' };
    let from = 0;
    let attributes: Node[] = [];
    for (const node of nonNullNodes(root.children).filter(({ type }) => !type.endsWith('comment'))) {
      if (node.type === 'attribute_item') attributes.push(node);
      else {
        const isTest = attributes.some((attribute) => TEST_ATTRIBUTE.test(attribute.text));
        parts[isTest ? 'tests' : 'code'] += text.slice(from, node.endIndex);
        from = node.endIndex;
        attributes = [];
      }
    }
    return { ...parts, code: parts.code + text.slice(from) };
  });
}

/** The tests nested in other modules. Unlike top-level ones, they cannot be moved between versions of a file. */
export const nestedRustTests = (code: string): string[] =>
  [...code.matchAll(/^([ \t]+)#\[(?:cfg\(test\)|test)\]\s*(?:#.*\s*)*(?:mod|fn) .*\{\r?\n(?:.*\r?\n)*?\1\}/gm)].map(
    ([text]) => text,
  );

/** The examples in the file's documentation that a runner executes, without their indentation. */
export function findDoctests(path: string, text: string): string[] {
  const lines = text.replace(/^[ \t]+|\r/gm, '');
  if (!path.endsWith('.rs'))
    return [...lines.matchAll(/^>>> .*\n(?:(?!>>> |"""|''').+\n)*/gm)].map(([example]) => example);
  const comments = lines.replace(/^(?!\/\/[/!]).*\n/gm, '').replace(/^\/\/[/!] ?/gm, '');
  return [...comments.matchAll(/^```(.*)\n((?:.*\n)*?)```/gm)]
    .filter(([, language = '']) => /^(?:rust|should_panic|compile_fail|edition\d+|[, ])*$/.test(language))
    .map(([example]) => example);
}
