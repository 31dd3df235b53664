// Parses JSON as people write it: comments and trailing commas are allowed, and an empty text is an empty object.
import { isDeepStrictEqual } from 'node:util';
import { type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { UsageError } from '../util/errors.ts';
import type { FieldPath } from '../util/fields.ts';
import { type Json, type JsonObject, MAX_NESTING_DEPTH } from '../util/json.ts';
import { clip, formatNumber, oneLine } from '../util/text.ts';
import {
  findMember,
  forbiddenKeyMessage,
  type LineLocator,
  numberOrText,
  type ParsedData,
  TOO_DEEP_MESSAGE,
} from './data.ts';
import { repairSpacesOutsideStrings } from './no-break-spaces.ts';

const MAX_VALUES = 500_000;
const PARSE_OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

const HINTS: Record<string, string> = {
  InvalidSymbol: ' Keys and text stand in straight double quotes.',
  InvalidEscapeCharacter: ' Write a backslash twice.',
};

export function parseJsonData(text: string, lineAt: LineLocator): ParsedData {
  const source = repairSpacesOutsideStrings(text);
  const value = parseValue(source, lineAt);

  // A tree is several times the size of its value, so it is built only once a line is asked for.
  let keptRoot: Node | undefined;
  function at(path: FieldPath): string {
    keptRoot ??= parseTree(source, [], PARSE_OPTIONS);
    return lineAt(findOffset(keptRoot, path));
  }
  return { value, at };
}

/** An object or array that has begun and not ended, with the key that its next value belongs to. */
interface OpenContainer {
  value: Json[] | JsonObject;
  key?: string;
  keyOffset?: number;
}

/**
 * Builds the value as the library's visitor goes, and throws at the first error or exceeded limit. The library's own
 * `parseTree` has no limits, and its tree for the largest allowed file does not fit in a 160 MB heap.
 */
function parseValue(source: string, lineAt: LineLocator): Json {
  const topLevel: Json[] = [];
  const open: OpenContainer[] = [];
  let values = 0;

  function refuse(offset: number, problem: string): never {
    throw new UsageError(`${lineAt(offset)}: ${problem}`);
  }
  function add(value: Json, offset: number): void {
    if (++values > MAX_VALUES) refuse(offset, `it holds over ${formatNumber(MAX_VALUES)} values. Split it.`);
    const { value: parent = topLevel, key = '', keyOffset = 0 } = open.at(-1) ?? {};
    if (Array.isArray(parent)) parent.push(value);
    else if (!Object.hasOwn(parent, key) || isDeepStrictEqual(parent[key], value)) parent[key] = value;
    else refuse(keyOffset, `${clip(key, 60)} is set twice. Keep one.`);
  }
  function enter(value: OpenContainer['value'], offset: number): void {
    open.push({ value });
    if (open.length > MAX_NESTING_DEPTH) refuse(offset, TOO_DEEP_MESSAGE);
  }
  const leave = (offset: number): void => add(open.pop()?.value ?? null, offset);

  visit(
    source,
    {
      onObjectBegin: (offset) => enter({}, offset),
      onArrayBegin: (offset) => enter([], offset),
      onObjectEnd: leave,
      onArrayEnd: leave,
      onObjectProperty(key, keyOffset) {
        const problem = forbiddenKeyMessage(key);
        if (problem) refuse(keyOffset, problem);
        Object.assign(open.at(-1) ?? {}, { key, keyOffset });
      },
      onLiteralValue(value, offset, length) {
        add(typeof value === 'number' ? numberOrText(value, source.slice(offset, offset + length)) : value, offset);
      },
      onError(code, offset, length) {
        const name = printParseErrorCode(code);
        const found = oneLine(source.slice(offset, offset + length), 40);
        const cause = name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
        refuse(offset, `not JSON: ${cause}, at ${found || 'the end'}.${HINTS[name] ?? ''}`);
      },
    },
    PARSE_OPTIONS,
  );
  const [value = {}] = topLevel;
  return value;
}

/** The offset of the field at `path`, or of its nearest ancestor that exists. */
function findOffset(root: Node | undefined, path: FieldPath): number {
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
