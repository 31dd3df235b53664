// Finds the definitions in a source file, from its syntax tree.
import type { Node } from '@vscode/tree-sitter-wasm';
import { oneLine } from '../../util/text.ts';
import { type Grammar, languageOf, nonNullNodes, withSyntaxTree } from '../../workspace/syntax/parse.ts';

export interface CodeDefinition {
  name: string;
  line: number;
  lastLine: number;
  /** How many other definitions enclose this one. */
  depth: number;
  /** The line of source that has the name. */
  text: string;
}

const JAVASCRIPT_NODES =
  'function_declaration generator_function_declaration class_declaration method_definition variable_declarator';
const TYPESCRIPT_NODES = `${JAVASCRIPT_NODES} abstract_class_declaration interface_declaration type_alias_declaration enum_declaration internal_module function_signature method_signature abstract_method_signature public_field_definition`;

/** By grammar, the types of syntax nodes that may be definitions, separated by spaces. */
const DEFINITION_NODES: Record<Grammar, string> = {
  javascript: `${JAVASCRIPT_NODES} field_definition assignment_expression`,
  typescript: TYPESCRIPT_NODES,
  tsx: TYPESCRIPT_NODES,
  python: 'function_definition class_definition assignment',
  go: 'function_declaration method_declaration type_spec const_spec var_spec',
  rust: 'function_item function_signature_item struct_item enum_item trait_item impl_item type_item mod_item const_item static_item macro_definition',
  java: 'class_declaration interface_declaration enum_declaration record_declaration method_declaration constructor_declaration',
  cpp: 'function_definition class_specifier struct_specifier enum_specifier namespace_definition type_definition preproc_def preproc_function_def',
  bash: 'function_definition',
};

const VARIABLE_NODES = /^(?:variable_declarator|assignment|(?:const|var)_spec)$/;

export function grammarOf(path: string): Grammar | undefined {
  const language = languageOf(path);
  return language === 'json' || language === 'yaml' ? undefined : language;
}

export async function findDefinitions(grammar: Grammar, text: string): Promise<CodeDefinition[]> {
  const found = await withSyntaxTree(grammar, text, (root) => {
    const definitions: CodeDefinition[] = [];
    const enclosing: number[] = [];
    for (const node of nonNullNodes(root.descendantsOfType(DEFINITION_NODES[grammar].split(' ')))) {
      while ((enclosing.at(-1) ?? Infinity) <= node.startIndex) enclosing.pop();
      const name = isDefinition(node) ? findNameNode(node) : undefined;
      if (!name) continue;
      const { row, column } = name.startPosition;
      const start = name.startIndex - Math.min(column, 100);
      const [first = ''] = text.slice(start, start + 300).split('\n');
      definitions.push({
        name: name.text,
        line: row + 1,
        lastLine: node.endPosition.row + 1,
        depth: enclosing.length,
        text: oneLine(first, 120),
      });
      enclosing.push(node.endIndex);
    }
    return definitions;
  });
  return found ?? [];
}

/** False for local variables, imports, plain assignments, and a struct that is only mentioned. */
function isDefinition(node: Node): boolean {
  const value = node.childForFieldName('value') ?? node.childForFieldName('right');
  const holdsCode = /function|^class$/.test(value?.type ?? '');
  if (node.type === 'assignment_expression') return holdsCode;
  if (node.type.endsWith('_specifier')) return node.childForFieldName('body') !== null;
  if (!VARIABLE_NODES.test(node.type) || holdsCode) return true;
  const isImport = value?.type === 'call_expression' && value.firstChild?.text === 'require';
  return (
    !isImport &&
    /^(?:program|module|source_file|export_statement|var_declaration)$/.test(node.parent?.parent?.type ?? '')
  );
}

/** The node with the definition's name. The search recurses, because C nests the name in a chain of declarators. */
function findNameNode(node: Node): Node | undefined {
  for (const field of ['name', 'declarator', 'left', 'property', 'type']) {
    const child = node.childForFieldName(field);
    if (child) return child.childCount ? findNameNode(child) : child;
  }
  return node.type === 'reference_declarator' && node.lastNamedChild ? findNameNode(node.lastNamedChild) : undefined;
}
