// Parses YAML as people write it. Only the first error is reported, and what aliases expand to counts towards the
// limits.
import { isDeepStrictEqual } from 'node:util';
import YAML, { type CST, type ErrorCode, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { UsageError } from '../util/errors.ts';
import type { FieldPath } from '../util/fields.ts';
import { isObject, type Json, type JsonObject, MAX_NESTING_DEPTH } from '../util/json.ts';
import { clip, formatNumber } from '../util/text.ts';
import {
  findMember,
  forbiddenKeyMessage,
  type LineLocator,
  numberOrText,
  type ParsedData,
  TOO_DEEP_MESSAGE,
} from './data.ts';
import { repairSpaces } from './no-break-spaces.ts';

const MAX_VALUES = 100_000;
const MAX_CHARS = 4e6;
/** A key or value takes at most five tokens and one indicator, so a text with more is over the limit on values. */
const MAX_TOKENS = 5 * MAX_VALUES;
const MAX_INDICATORS = MAX_VALUES;
const INDICATOR = /^(?:[-,:?]|---)$/;
const TOO_LARGE = `with its aliases, it holds over ${formatNumber(MAX_VALUES)} keys and values, or ${formatNumber(MAX_CHARS)} characters. Split it.`;
/** Without a limit relative to its size, each of many small files could cost as much as the largest allowed. */
const MAX_ALIASED_PER_CHAR = 10;
const TOO_ALIASED = `its aliases stand for over ${MAX_ALIASED_PER_CHAR} keys and values for each of its characters. Use fewer.`;

const QUOTE_HINT = 'Put quotes around a value that';
const HINTS: Partial<Record<ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: ` ${QUOTE_HINT} has a colon in it.`,
  MULTILINE_IMPLICIT_KEY: ' Is a colon missing, or the space after one?',
  BAD_SCALAR_START: ` ${QUOTE_HINT} begins with it.`,
  BAD_DQ_ESCAPE: ' Write a backslash twice, or use single quotes.',
  TAB_AS_INDENT: ' Use spaces.',
};

/**
 * The text is not YAML, or does not mean what its writer intended. An exceeded limit or a bad key is a plain
 * UsageError.
 */
export class YamlSyntaxError extends UsageError {}

export function parseYamlData(text: string, lineAt: LineLocator): ParsedData {
  const root = parseRoot(repairSpaces(text), lineAt);

  function at(path: FieldPath): string {
    let node: ParsedNode | null | undefined = root;
    let offset = root?.range[0] ?? 0;
    for (const step of path) {
      const pair: YAMLMap.Parsed['items'][number] | undefined = YAML.isMap(node)
        ? findMember(node.items, step, ({ key }) => String(key))
        : undefined;
      node = YAML.isSeq(node) ? (node.items[Number(step)] as ParsedNode | undefined) : pair?.value;
      offset = (pair?.key ?? node)?.range[0] ?? offset;
    }
    return lineAt(offset);
  }
  return { value: toValue(root, lineAt, text.length), at };
}

/**
 * Throws if the text nests too deep or has too many tokens, before the library builds a document from it. Stops at the
 * first token that belongs to no document, such as a stray `]`, and returns it.
 */
function checkLimits(text: string, lineAt: LineLocator): CST.ErrorToken | undefined {
  const parser = new YAML.Parser();
  let tokens = 0;
  let indicators = 0;
  for (const lexeme of new YAML.Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) if (token.type === 'error') return token;
    // The stack also holds the document and the innermost scalar.
    if (parser.stack.length > MAX_NESTING_DEPTH + 2)
      throw new UsageError(`${lineAt(parser.offset)}: ${TOO_DEEP_MESSAGE}`);
    if (!/^[\s#]/.test(lexeme)) tokens++;
    if (INDICATOR.test(lexeme)) indicators++;
    if (tokens > MAX_TOKENS || indicators > MAX_INDICATORS)
      throw new UsageError(`${lineAt(parser.offset)}: ${TOO_LARGE}`);
  }
  return undefined;
}

function parseDocuments(text: string): YAML.Document.Parsed[] {
  // The library makes an Error for every problem, and a text can have 500,000. Most of their cost is the stack trace.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    // The library's check for duplicate keys takes quadratic time, so they are found during conversion instead.
    const options = { uniqueKeys: false, prettyErrors: false };
    const documents = YAML.parseAllDocuments(text, options);
    // In a text without a document, only `parseDocument` reports a directive that nothing follows.
    return documents.length ? documents : [YAML.parseDocument(text, options)];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** The root of the one document that has content. Empty documents, as a stray `---` makes them, are ignored. */
function parseRoot(text: string, lineAt: LineLocator): ParsedNode | null {
  const stray = checkLimits(text, lineAt);
  // An error before a stray token is the likelier cause of it, so the text up to there is still parsed.
  const documents = parseDocuments(text.slice(0, stray?.offset));
  let root: ParsedNode | null = null;
  for (const { contents, errors, range } of documents) {
    const [error] = errors;
    if (error)
      throw new YamlSyntaxError(`${lineAt(error.pos[0])}: ${clip(error.message, 200)}.${HINTS[error.code] ?? ''}`);
    if (YAML.isScalar(contents) && contents.value === null) continue;
    if (root && contents)
      throw new YamlSyntaxError(`${lineAt(range[0])}: a second document begins here. Take out the dashes.`);
    root ??= contents;
  }
  if (stray) throw new YamlSyntaxError(`${lineAt(stray.offset)}: ${clip(stray.message, 200)}.`);
  return root;
}

/**
 * Converts the tree to a value, expanding aliases and `<<`. The library's `toJS` limits only how often an anchor is
 * used, not how much data that produces.
 */
function toValue(root: ParsedNode | null, lineAt: LineLocator, textLength: number): Json {
  // An anchor's value is undefined while its own node is being converted.
  const anchors = new Map<string, Json | undefined>();
  const budget = { values: MAX_VALUES, characters: MAX_CHARS, aliased: textLength * MAX_ALIASED_PER_CHAR };
  const at = (node: ParsedNode): string => lineAt(node.range[0]);

  function charge(value: Json | undefined, depth: number, node: ParsedNode): void {
    budget.characters -= typeof value === 'string' ? value.length : 0;
    if (--budget.values < 0 || budget.characters < 0) throw new UsageError(`${at(node)}: ${TOO_LARGE}`);
    if (value && typeof value === 'object' && depth >= MAX_NESTING_DEPTH)
      throw new UsageError(`${at(node)}: ${TOO_DEEP_MESSAGE}`);
  }
  function expandAlias(value: Json, depth: number, alias: ParsedNode): Json {
    charge(value, depth, alias);
    if (--budget.aliased < 0) throw new UsageError(`${at(alias)}: ${TOO_ALIASED}`);
    const inner = (each: Json = null): Json => expandAlias(each, depth + 1, alias);
    if (Array.isArray(value)) return value.map(inner);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [inner(key), inner(each)]));
  }

  function convert(node: ParsedNode | null, depth: number): Json {
    if (!node) return null;
    if (YAML.isAlias(node)) {
      const value = anchors.get(node.source);
      if (value !== undefined) return expandAlias(value, depth, node);
      const problem = anchors.has(node.source)
        ? 'stands within what it names.'
        : `names no anchor. ${QUOTE_HINT} begins with *.`;
      throw new YamlSyntaxError(`${at(node)}: *${clip(node.source, 60)} ${problem}`);
    }
    // Custom tags are refused. Otherwise `verify: ! grep -r TODO` would lose its "!", and check the opposite.
    if (node.tag && !/^tag:yaml\.org,2002:(?:str|int|float|bool|null|seq|map)$/.test(node.tag))
      throw new YamlSyntaxError(`${at(node)}: YAML takes a leading ! for a tag. ${QUOTE_HINT} begins with it.`);
    if (node.anchor) anchors.set(node.anchor, undefined);

    let value: Json;
    if (YAML.isScalar(node)) {
      value = scalarValue(node);
      if (String(value).includes('\0')) throw new UsageError(`${at(node)}: it holds a NUL character. Take it out.`);
      charge(value, depth, node);
    } else {
      charge([], depth, node);
      value = YAML.isSeq(node) ? node.items.map((item) => convert(item, depth + 1)) : convertMapping(node, depth + 1);
    }
    if (node.anchor) anchors.set(node.anchor, value);
    return value;
  }

  function convertMapping({ items }: YAMLMap.Parsed, depth: number): JsonObject {
    const own: JsonObject = {};
    const merged: JsonObject = {};
    for (const pair of items) {
      const written = convert(pair.key, depth);
      const value = convert(pair.value, depth);
      if (written && typeof written === 'object')
        throw new YamlSyntaxError(
          `${at(pair.key)}: expected a name before the colon. ${QUOTE_HINT} begins with { or [.`,
        );
      const key = String(written);
      const problem = forbiddenKeyMessage(key);
      if (problem) throw new UsageError(`${at(pair.key)}: ${problem}`);

      if (key === '<<') {
        const sources = [value].flat();
        if (!sources.every(isObject))
          throw new YamlSyntaxError(`${at(pair.key)}: << takes a mapping, as in "<<: *defaults".`);
        // Of several merged mappings, the first wins.
        for (const source of sources.reverse()) Object.assign(merged, source);
      } else if (Object.hasOwn(own, key) && !isDeepStrictEqual(own[key], value)) {
        throw new UsageError(`${at(pair.key)}: ${clip(key, 60)} is set twice. Keep one.`);
      } else {
        own[key] = value;
      }
    }
    return Object.assign(merged, own);
  }
  return convert(root, 0);
}

/** A scalar that JSON cannot hold, such as a date, stays the text that was written. */
function scalarValue({ value, source }: Scalar.Parsed): Json {
  if (typeof value === 'number') return numberOrText(value, source);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  return source;
}
