// Parses JSON as people write it: comments and trailing commas are allowed, and an empty text is an empty object.
import { isDeepStrictEqual } from 'node:util';
import { type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { UsageError } from '../util/errors.ts';
import type { Path } from '../util/fields.ts';
import { type Json, type JsonObject, MAX_NESTING_DEPTH } from '../util/json.ts';
import { clip, grouped, oneLine } from '../util/text.ts';
import { type Data, findMember, forbiddenKeyMessage, type Lines, numberOrText, TOO_DEEP_MESSAGE } from './data.ts';
import { repairSpacesOutsideStrings } from './no-break-spaces.ts';

const MAX_VALUES = 500_000;
const PARSE_OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

const HINTS: Record<string, string> = {
  InvalidSymbol: ' Keys and text stand in straight double quotes.',
  InvalidEscapeCharacter: ' Write a backslash twice.',
};

export function jsonData(text: string, lineAt: Lines): Data {
  const source = repairSpacesOutsideStrings(text);
  checkSyntaxAndLimits(source, lineAt);
  const root = parseTree(source, [], PARSE_OPTIONS);

  // A tree is several times the size of its value, so it is kept only once a line is asked for.
  let keptRoot: Node | undefined;
  function at(path: Path): string {
    keptRoot ??= parseTree(source, [], PARSE_OPTIONS);
    return lineAt(findOffset(keptRoot, path));
  }
  return { value: root ? toValue(root, source, lineAt) : {}, at };
}

/**
 * Throws at the first syntax error or exceeded limit. This runs before `parseTree`, which has no limits: it recurses
 * as deep as the text nests, and keeps every value and every error.
 */
function checkSyntaxAndLimits(source: string, lineAt: Lines): void {
  let depth = 0;
  let values = 0;

  function countValue(offset: number): void {
    if (++values > MAX_VALUES)
      throw new UsageError(`${lineAt(offset)}: it holds over ${grouped(MAX_VALUES)} values. Split it.`);
  }
  function enter(offset: number): void {
    if (++depth > MAX_NESTING_DEPTH) throw new UsageError(`${lineAt(offset)}: ${TOO_DEEP_MESSAGE}`);
  }
  function leave(offset: number): void {
    depth--;
    countValue(offset);
  }
  visit(
    source,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onLiteralValue: (_, offset) => countValue(offset),
      onError(code, offset, length) {
        const name = printParseErrorCode(code);
        const found = oneLine(source.slice(offset, offset + length), 40);
        const cause = name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
        throw new UsageError(`${lineAt(offset)}: not JSON: ${cause}, at ${found || 'the end'}.${HINTS[name] ?? ''}`);
      },
    },
    PARSE_OPTIONS,
  );
}

/** Unlike the library's `getNodeValue`, this refuses a key that is set twice, and loses no digits of a number. */
function toValue(node: Node, source: string, lineAt: Lines): Json {
  const { type, offset, length, children = [] } = node;
  if (type === 'number') return numberOrText(node.value, source.slice(offset, offset + length));
  if (type === 'array') return children.map((child) => toValue(child, source, lineAt));
  if (type !== 'object') return node.value;

  const object: JsonObject = {};
  for (const property of children) {
    const [{ value: key }, valueNode] = property.children as [Node, Node];
    const problem = forbiddenKeyMessage(key);
    if (problem) throw new UsageError(`${lineAt(property.offset)}: ${problem}`);
    const value = toValue(valueNode, source, lineAt);
    if (Object.hasOwn(object, key) && !isDeepStrictEqual(object[key], value))
      throw new UsageError(`${lineAt(property.offset)}: ${clip(key, 60)} is set twice. Keep one.`);
    object[key] = value;
  }
  return object;
}

/** The offset of the field at `path`, or of its nearest ancestor that exists. */
function findOffset(root: Node | undefined, path: Path): number {
  let node = root;
  let offset = root?.offset ?? 0;
  for (const step of path) {
    const members = node?.children ?? [];
    const member =
      node?.type === 'object' ? findMember(members, step, (each) => each.children?.[0]?.value) : members[Number(step)];
    node = member?.type === 'property' ? member.children?.[1] : member;
    offset = member?.offset ?? offset;
  }
  return offset;
}
