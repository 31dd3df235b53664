// Parses TOML into JSON values, with errors that name their line.
import { parse, TomlError } from 'smol-toml';
import { UsageError } from '../util/errors.ts';
import type { Path } from '../util/fields.ts';
import { DEEPEST, type Json, type JsonObject } from '../util/json.ts';
import { normalizeKey } from '../util/text.ts';
import { type Data, faultOfKey, TOO_DEEP } from './data.ts';
import { repairSpaces } from './no-break-spaces.ts';

export function tomlData(text: string, file: string): Data<JsonObject> {
  /**
   * The parser records no positions, so each step of the path is searched for as a key, from the line of the previous
   * step.
   */
  function at(path: Path): string {
    const lines = text.split('\n').map((line) => normalizeKey(line).replace(/["']/g, ''));
    const keysOn = (line: string): string[] => (line.startsWith('#') ? [] : line.split(/[[\].={,#]/));
    let found = 0;
    for (const step of path) {
      const next = lines.findIndex((line, index) => index >= found && keysOn(line).includes(normalizeKey(`${step}`)));
      found = Math.max(found, next);
    }
    return `${file}:${found + 1}`;
  }

  function plain(value: unknown, path: Path): Json {
    if (typeof value === 'bigint') return String(value);
    if (value instanceof Date) return value.toISOString();
    if (typeof value !== 'object' || !value) return value as Json;
    if (path.length >= DEEPEST) throw new UsageError(`${at(path.slice(0, 3))}: ${TOO_DEEP}`);
    const members = Object.entries(value).map(([key, each]): [string, Json] => {
      const fault = faultOfKey(key);
      if (fault) throw new UsageError(`${at([...path.slice(0, 3), key])}: ${fault}`);
      return [key, plain(each, [...path, key])];
    });
    return Array.isArray(value) ? members.map(([, each]) => each) : Object.fromEntries(members);
  }

  try {
    const value = parse(repairSpaces(text), { integersAsBigInt: 'asNeeded', maxDepth: DEEPEST + 1 });
    return { value: plain(value, []) as JsonObject, at };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause = ''] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new UsageError(`${file}:${error.line}: ${/nested/.test(cause) ? TOO_DEEP : `not TOML: ${cause}.`}`);
  }
}
