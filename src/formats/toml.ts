// Parses TOML into JSON values, with errors that name their line.
import { parse, TomlError } from 'smol-toml';
import { UsageError } from '../util/errors.ts';
import type { FieldPath } from '../util/fields.ts';
import { type Json, type JsonObject, MAX_NESTING_DEPTH } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';
import { forbiddenKeyMessage, type ParsedData, TOO_DEEP_MESSAGE } from './data.ts';
import { repairSpaces } from './no-break-spaces.ts';

export function parseTomlData(text: string, file: string): ParsedData<JsonObject> {
  /**
   * The parser records no positions, so each step of the path is searched for as a key, from the line of the previous
   * step.
   */
  function at(path: FieldPath): string {
    const lines = text.split('\n').map((line) => normalizeKey(line).replace(/["']/g, ''));
    const keysOn = (line: string): string[] => (line.startsWith('#') ? [] : line.split(/[[\].={,#]/));
    let lineIndex = 0;
    for (const step of path) {
      const next = lines.findIndex(
        (line, index) => index >= lineIndex && keysOn(line).includes(normalizeKey(`${step}`)),
      );
      lineIndex = Math.max(lineIndex, next);
    }
    return `${file}:${lineIndex + 1}`;
  }

  function toJson(value: unknown, path: FieldPath): Json {
    if (typeof value === 'bigint') return String(value);
    if (value instanceof Date) return value.toISOString();
    if (typeof value !== 'object' || !value) return value as Json;
    if (path.length >= MAX_NESTING_DEPTH) throw new UsageError(`${at(path.slice(0, 3))}: ${TOO_DEEP_MESSAGE}`);
    const members = Object.entries(value).map(([key, each]): [string, Json] => {
      const problem = forbiddenKeyMessage(key);
      if (problem) throw new UsageError(`${at([...path.slice(0, 3), key])}: ${problem}`);
      return [key, toJson(each, [...path, key])];
    });
    return Array.isArray(value) ? members.map(([, each]) => each) : Object.fromEntries(members);
  }

  try {
    const value = parse(repairSpaces(text), { integersAsBigInt: 'asNeeded', maxDepth: MAX_NESTING_DEPTH + 1 });
    return { value: toJson(value, []) as JsonObject, at };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause = ''] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new UsageError(`${file}:${error.line}: ${/nested/.test(cause) ? TOO_DEEP_MESSAGE : `not TOML: ${cause}.`}`);
  }
}
