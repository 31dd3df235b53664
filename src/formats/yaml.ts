// YAML as people write it. Reading stops at the first fault, and what aliases stand for counts towards the limits.
import { isDeepStrictEqual } from 'node:util';
import YAML, { type CST, type ErrorCode, type ParsedNode, type YAMLMap } from 'yaml';
import { UsageError } from '../util/errors.ts';
import type { Path } from '../util/fields.ts';
import { DEEPEST, isObject, type Json, type JsonObject } from '../util/json.ts';
import { clip, grouped } from '../util/text.ts';
import { type Data, exactly, faultOfKey, type Lines, memberOf, TOO_DEEP } from './data.ts';

const MOST = { values: 100_000, characters: 4e6 };
/** No key or value needs more, so a text that has more need not be parsed to its end. */
const A_VALUE = { tokens: 5, marks: 1 };
const MARK = /^(?:[-,:?]|---)$/;
const TOO_LARGE = `with its aliases, it holds over ${grouped(MOST.values)} keys and values, or ${grouped(MOST.characters)} characters. Split it.`;
/** Or each of many small files could cost as much as the largest. */
const ALIASED_A_CHARACTER = 10;
const TOO_ALIASED = `its aliases stand for over ${ALIASED_A_CHARACTER} keys and values for each of its characters. Use fewer.`;

const QUOTE = 'Put quotes around a value that';
const ADVICE: Partial<Record<ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: ` ${QUOTE} has a colon in it.`,
  MULTILINE_IMPLICIT_KEY: ' Is a colon missing, or the space after one?',
  BAD_SCALAR_START: ` ${QUOTE} begins with it.`,
  BAD_DQ_ESCAPE: ' Write a backslash twice, or use single quotes.',
  TAB_AS_INDENT: ' Use spaces.',
};

/** The text is not YAML, or not what its writer took it for. Other errors are of limits, or of keys. */
export class NotYaml extends UsageError {}

export function yamlData(text: string, lines: Lines): Data {
  const root = rootOf(text.replaceAll('\u00a0', ' '), lines);

  function at(path: Path): string {
    let [node, offset]: [ParsedNode | null | undefined, number] = [root, root?.range[0] ?? 0];
    for (const step of path) {
      const pair: YAMLMap.Parsed['items'][number] | undefined = YAML.isMap(node)
        ? memberOf(node.items, step, ({ key }) => String(key))
        : undefined;
      node = YAML.isSeq(node) ? (node.items[Number(step)] as ParsedNode | undefined) : pair?.value;
      offset = (pair?.key ?? node)?.range[0] ?? offset;
    }
    return lines(offset);
  }
  return { value: valueIn(root, lines, text.length), at };
}

function rootOf(text: string, lines: Lines): ParsedNode | null {
  const parser = new YAML.Parser();
  function* tokens(): Generator<CST.Token> {
    const left = { tokens: MOST.values * A_VALUE.tokens, marks: MOST.values * A_VALUE.marks };
    for (const lexeme of new YAML.Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > DEEPEST + 2) throw new UsageError(`${lines(parser.offset)}: ${TOO_DEEP}`);
      if ((!/^[\s#]/.test(lexeme) && !left.tokens--) || (MARK.test(lexeme) && !left.marks--))
        throw new UsageError(`${lines(parser.offset)}: ${TOO_LARGE}`);
    }
    yield* parser.end();
  }

  let first: NotYaml | undefined;
  function refuse(offset: number, code: ErrorCode, message: string): never {
    first ??= new NotYaml(`${lines(offset)}: ${clip(message, 200)}.${ADVICE[code] ?? ''}`);
    throw first;
  }
  const composer = new YAML.Composer({ uniqueKeys: false });
  // By itself it would gather every error, and a text can have a million.
  Object.assign(composer, {
    onError(place: number | number[] | { offset: number }, code: ErrorCode, message: string, isWarning?: boolean) {
      const offset = typeof place === 'number' ? place : 'offset' in place ? place.offset : (place[0] ?? 0);
      if (!isWarning) refuse(offset, code, message);
    },
  });
  function* sound(): Generator<CST.Token> {
    for (const token of tokens())
      yield token.type === 'error' ? refuse(token.offset, 'UNEXPECTED_TOKEN', token.message) : token;
  }

  let root: ParsedNode | null = null;
  for (const { contents, errors, range } of composer.compose(sound(), true, text.length)) {
    for (const { pos, code, message } of errors) refuse(pos[0], code, message);
    if (YAML.isScalar(contents) && contents.value === null) continue;
    if (root && contents) refuse(range[0], 'MULTIPLE_DOCS', 'a second document begins here. Take out the dashes');
    root ??= contents;
  }
  return root;
}

/** The library's own conversion bounds how often an anchor is used, and not how much that makes. */
function valueIn(root: ParsedNode | null, lines: Lines, length: number): Json {
  const anchors = new Map<string, Json | undefined>();
  const left = { ...MOST, aliased: length * ALIASED_A_CHARACTER };
  const at = (node: ParsedNode): string => lines(node.range[0]);

  function spend(value: Json | undefined, depth: number, node: ParsedNode): void {
    left.characters -= typeof value === 'string' ? value.length : 0;
    if (--left.values < 0 || left.characters < 0) throw new UsageError(`${at(node)}: ${TOO_LARGE}`);
    if (value && typeof value === 'object' && depth >= DEEPEST) throw new UsageError(`${at(node)}: ${TOO_DEEP}`);
  }
  function copy(value: Json, depth: number, alias: ParsedNode): Json {
    spend(value, depth, alias);
    if (--left.aliased < 0) throw new UsageError(`${at(alias)}: ${TOO_ALIASED}`);
    const inner = (each: Json = null): Json => copy(each, depth + 1, alias);
    if (Array.isArray(value)) return value.map(inner);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [inner(key), inner(each)]));
  }

  function read(node: ParsedNode | null, depth: number): Json {
    if (!node) return null;
    if (YAML.isAlias(node)) {
      const value = anchors.get(node.source);
      if (value !== undefined) return copy(value, depth, node);
      const fault = anchors.has(node.source)
        ? 'stands within what it names.'
        : `names no anchor. ${QUOTE} begins with *.`;
      throw new NotYaml(`${at(node)}: *${clip(node.source, 60)} ${fault}`);
    }
    // Or `verify: ! grep -r TODO` would lose its "!", and check the opposite.
    if (node.tag && !/^tag:yaml\.org,2002:(?:str|int|float|bool|null|seq|map)$/.test(node.tag))
      throw new NotYaml(`${at(node)}: YAML takes a leading ! for a tag. ${QUOTE} begins with it.`);
    if (node.anchor) anchors.set(node.anchor, undefined);

    let value: Json;
    if (YAML.isScalar(node)) {
      const { value: given, source } = node;
      const isPlain = given === null || typeof given === 'string' || typeof given === 'boolean';
      value = isPlain ? given : typeof given === 'number' ? exactly(given, source) : source;
      if (String(value).includes('\0')) throw new UsageError(`${at(node)}: it holds a NUL character. Take it out.`);
      spend(value, depth, node);
    } else {
      spend([], depth, node);
      value = YAML.isSeq(node) ? node.items.map((item) => read(item, depth + 1)) : mapping(node, depth + 1);
    }
    if (node.anchor) anchors.set(node.anchor, value);
    return value;
  }

  function mapping({ items }: YAMLMap.Parsed, depth: number): JsonObject {
    const [own, merged]: [JsonObject, JsonObject] = [{}, {}];
    for (const pair of items) {
      const [written, value] = [read(pair.key, depth), read(pair.value, depth)];
      if (written && typeof written === 'object')
        throw new NotYaml(`${at(pair.key)}: expected a name before the colon. ${QUOTE} begins with { or [.`);
      const key = String(written);
      const fault = faultOfKey(key);
      if (fault) throw new UsageError(`${at(pair.key)}: ${fault}`);

      const sources = key === '<<' ? [value].flat() : undefined;
      if (sources?.every(isObject)) for (const source of sources.reverse()) Object.assign(merged, source);
      else if (sources) throw new NotYaml(`${at(pair.key)}: << takes a mapping, as in "<<: *defaults".`);
      else if (!Object.hasOwn(own, key) || isDeepStrictEqual(own[key], value)) own[key] = value;
      else throw new UsageError(`${at(pair.key)}: ${clip(key, 60)} is set twice. Keep one.`);
    }
    return Object.assign(merged, own);
  }
  return read(root, 0);
}
