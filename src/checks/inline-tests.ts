// Tests that stand in source files: Rust's test modules, and the examples in Rust's and Python's documentation.
import type { Node } from '@vscode/tree-sitter-wasm';
import { present, withTree } from '../workspace/syntax/parse.ts';

const MARKS_A_TEST = /^#\[(?:cfg\((?:all\()?(?:[^()]*,\s*)?test\b|(?:\w+::)*test\b)/;

interface RustParts {
  code: string;
  tests: string;
}

/** The file's items at the top level that exist only for tests, apart from the rest. Nothing, if it cannot be parsed. */
export async function rustParts(text: string): Promise<RustParts | undefined> {
  if (!/#\[[^\]]*\btest\b/.test(text)) return { code: text, tests: '' };
  return withTree('rust', text, (root) => {
    const parts = { code: '', tests: '' };
    let from = 0;
    let attributes: Node[] = [];
    for (const node of present(root.children).filter(({ type }) => !type.endsWith('comment'))) {
      if (node.type === 'attribute_item') attributes.push(node);
      else {
        const isTest = attributes.some((attribute) => MARKS_A_TEST.test(attribute.text));
        parts[isTest ? 'tests' : 'code'] += text.slice(from, node.endIndex);
        [from, attributes] = [node.endIndex, []];
      }
    }
    return { ...parts, code: parts.code + text.slice(from) };
  });
}

/** Test modules within other modules, which cannot be moved from one version of a file to another. */
export const nestedRustTests = (code: string): string[] =>
  [...code.matchAll(/^([ \t]+)#\[(?:cfg\(test\)|test)\]\s*(?:#.*\s*)*(?:mod|fn) .*\{\r?\n(?:.*\r?\n)*?\1\}/gm)].map(
    ([text]) => text,
  );

/** The examples that a runner executes, without their indentation. */
export function doctestsIn(path: string, text: string): string[] {
  const lines = text.replace(/^[ \t]+|\r/gm, '');
  if (!path.endsWith('.rs'))
    return [...lines.matchAll(/^>>> .*\n(?:(?!>>> |"""|''').+\n)*/gm)].map(([example]) => example);
  const comments = lines.replace(/^(?!\/\/[/!]).*\n/gm, '').replace(/^\/\/[/!] ?/gm, '');
  return [...comments.matchAll(/^```(.*)\n((?:.*\n)*?)```/gm)]
    .filter(([, language = '']) => /^(?:rust|should_panic|compile_fail|edition\d+|[, ])*$/.test(language))
    .map(([example]) => example);
}
