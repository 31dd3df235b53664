// Reading the files that users write. Every error names the file, and the line where there is one.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../core/json.ts';
import { size } from '../core/text.ts';
import { statOf } from './paths.ts';
import { decode } from './text-file.ts';

const LARGEST = 1e6;

export function readText(path: string, largest = LARGEST): string {
  const stats = statOf(path);
  const text = stats?.isFile() && stats.size <= largest ? decode(readFileSync(path))?.text : undefined;
  if (text === undefined) throw new UsageError(`${path} must be a text file of up to ${size(largest)}.`);
  return text.replace(/\r\n?/g, '\n');
}

/** The names in a folder, in order. None if it is no folder, or cannot be read. */
export function namesIn(folder: string): string[] {
  try {
    return statOf(folder) ? readdirSync(folder).sort() : [];
  } catch {
    return [];
  }
}

/** In any letter case. */
export function fileIn(folder: string, name: string): string | undefined {
  const found = namesIn(folder).find((each) => each.toLowerCase() === name.toLowerCase());
  return found && join(folder, found);
}

export async function readJsonObject(path: string, largest = LARGEST): Promise<JsonObject> {
  const value = await readJson(path, largest);
  if (!isObject(value)) throw new UsageError(`${path}:1: expected a JSON object.`);
  return value;
}

/** Comments and trailing commas are fine, and an empty file is an empty object. */
export async function readJson(path: string, largest = LARGEST): Promise<Json> {
  const text = readText(path, largest);
  let value = parseJson(text);
  if (value === undefined) {
    const { parse, printParseErrorCode } = await import('jsonc-parser');
    const errors: import('jsonc-parser').ParseError[] = [];
    value = parse(text.replaceAll('\u00a0', ' '), errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    const [error] = errors;
    const cause =
      error &&
      printParseErrorCode(error.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
    if (error) throw new UsageError(`${path}:${text.slice(0, error.offset).split('\n').length}: not JSON: ${cause}.`);
  }
  return value ?? null;
}

/** For its owner's eyes only, unless `mode` says otherwise. A crash leaves the old file or the new one. */
export function writeWhole(path: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: mode === 0o600 ? 0o700 : undefined });
  writeFileSync(`${path}.${process.pid}`, text, { mode });
  renameSync(`${path}.${process.pid}`, path);
}

export interface Markdown {
  /** The front matter, with its keys in lower case. */
  fields: JsonObject;
  body: string;
}

const FRONT_MATTER = /^(\s*(?:<!--.*-->\s*)?---[ \t]*\n)((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

/** `path` is for the errors. */
export async function parseMarkdown(text: string, path: string): Promise<Markdown> {
  const [all, opening = '', matter = ''] = FRONT_MATTER.exec(text) ?? [];
  if (!all && /^\s*---[ \t]*\n\s*[\w-]+:/.test(text))
    throw new UsageError(`${path}:1: the front matter has no closing line of three dashes.`);
  if (!all) return { fields: {}, body: text.trim() };

  const { parseDocument } = (await import('yaml')).default;
  const read = (source: string) => parseDocument(source, { uniqueKeys: false, logLevel: 'silent' });
  const source = matter.replaceAll('\u00a0', ' ');
  const strict = read(source);
  const document = strict.errors.length ? read(withValuesQuoted(source, read)) : strict;
  const lineOf = (line = 1): string => `${path}:${opening.split('\n').length - 1 + line}`;
  const [error] = document.errors;
  if (error)
    throw new UsageError(`${lineOf(error.linePos?.[0].line)}: ${error.message.replace(/ at line \d.*/s, '')}.`);
  try {
    const value: unknown = document.toJS() ?? {};
    if (!isObject(value)) throw new Error('expected lines such as "name: release"');
    const fields = Object.fromEntries(Object.entries(value).map(([key, field]) => [key.toLowerCase(), field]));
    return { fields, body: text.slice(all.length).trim() };
  } catch (cause) {
    throw new UsageError(`${lineOf()}: ${messageOf(cause)}.`);
  }
}

/** People write `description: Use when: …` and `hint: [a] [b]`, which are not YAML. Such a value is text, up to the next key. */
const withValuesQuoted = (source: string, read: (source: string) => { errors: unknown[] }): string =>
  source.replace(/^([\w-]+):[ \t]*(\S.*(?:\n(?![\w-]+:(?:\s|$)|$(?![\s\S])).*)*)/gm, (entry, key, value) =>
    read(entry).errors.length
      ? `${key}: ${JSON.stringify(value.trim())}${'\n'.repeat(value.split('\n').length - 1)}`
      : entry,
  );
