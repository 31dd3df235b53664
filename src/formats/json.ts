// JSON as people write it: comments and trailing commas are fine, and an empty text is an empty object.
import { isDeepStrictEqual } from 'node:util';
import { type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { UsageError } from '../util/errors.ts';
import type { Path } from '../util/fields.ts';
import { DEEPEST, type Json, type JsonObject } from '../util/json.ts';
import { clip, grouped, oneLine } from '../util/text.ts';
import { type Data, exactly, faultOfKey, type Lines, memberOf, TOO_DEEP } from './data.ts';

const MOST_VALUES = 500_000;
const OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

export function jsonData(text: string, lines: Lines): Data {
  // Spaces from a web page are only kept where they may be meant: in a string.
  const source = text.includes('\u00a0') ? withPlainSpaces(text) : text;
  const top: Json[] = [];
  const open: { value: Json[] | JsonObject; key?: string; keyAt?: number }[] = [{ value: top }];
  let values = 0;

  function refuse(offset: number, fault: string): never {
    throw new UsageError(`${lines(offset)}: ${fault}`);
  }
  function add(value: Json, offset: number): void {
    if (++values > MOST_VALUES) refuse(offset, `it holds over ${grouped(MOST_VALUES)} values. Split it.`);
    const { value: parent = top, key = '', keyAt = 0 } = open.at(-1) ?? {};
    if (Array.isArray(parent)) parent.push(value);
    else if (!Object.hasOwn(parent, key) || isDeepStrictEqual(parent[key], value)) parent[key] = value;
    else refuse(keyAt, `${clip(key, 60)} is set twice. Keep one.`);
  }
  function begin(value: Json[] | JsonObject, offset: number): void {
    if (open.push({ value }) > DEEPEST + 1) refuse(offset, TOO_DEEP);
  }
  const end = (offset: number): void => add(open.pop()?.value ?? null, offset);

  visit(
    source,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(key, keyAt) {
        const fault = faultOfKey(key);
        if (fault) refuse(keyAt, fault);
        Object.assign(open.at(-1) ?? {}, { key, keyAt });
      },
      onLiteralValue: (value, offset, length) =>
        add(typeof value === 'number' ? exactly(value, source.slice(offset, offset + length)) : value, offset),
      onError(code, offset, length) {
        const name = printParseErrorCode(code);
        const found = oneLine(source.slice(offset, offset + length), 40);
        const cause = name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
        refuse(offset, `not JSON: ${cause}, at ${found || 'the end'}.${ADVICE[name] ?? ''}`);
      },
    },
    OPTIONS,
  );

  let tree: Node | undefined;
  function at(path: Path): string {
    tree ??= parseTree(source, [], OPTIONS);
    let [node, offset] = [tree, tree?.offset ?? 0];
    for (const step of path) {
      const members = node?.children ?? [];
      const member =
        node?.type === 'object' ? memberOf(members, step, (each) => each.children?.[0]?.value) : members[Number(step)];
      node = member?.type === 'property' ? member.children?.[1] : member;
      offset = member?.offset ?? offset;
    }
    return lines(offset);
  }
  return { value: top.length ? (top[0] ?? null) : {}, at };
}

const ADVICE: Record<string, string> = {
  InvalidSymbol: ' Keys and text stand in straight double quotes.',
  InvalidEscapeCharacter: ' Write a backslash twice.',
};

function withPlainSpaces(text: string): string {
  let isInString = false;
  return text.replace(/\\.|["\n\u00a0]/g, (mark) => {
    isInString = mark === '"' ? !isInString : isInString && mark !== '\n';
    return mark === '\u00a0' && !isInString ? ' ' : mark;
  });
}
