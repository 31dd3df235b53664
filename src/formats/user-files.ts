// Reads the files that users write. Every error names the file, and the line if there is one.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, UsageError } from '../util/errors.ts';
import { type FieldPath, type FieldSchemas, type ParsedFields, parseFields } from '../util/fields.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { formatBytes } from '../util/text.ts';
import { createLineLocator, type ParsedData } from './data.ts';

export const MAX_USER_FILE_BYTES = 1e6;
const MAX_FRONT_MATTER_CHARS = 64_000;

/** Reads a UTF-8 file, and normalizes its line endings to \n. */
export function readText(path: string, maxBytes = MAX_USER_FILE_BYTES): string {
  const bytes = readUserFileBytes(path, maxBytes);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const badOffset = text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
  if (badOffset >= 0)
    throw new UsageError(`${createLineLocator(text, path)(badOffset)}: this is not text in UTF-8. Save it as UTF-8.`);
  return text;
}

/**
 * Reads the text of a JSON, YAML or TOML file. These are often copied from a chat, so a code fence gets its own error.
 */
export function readDataText(path: string, maxBytes = MAX_USER_FILE_BYTES): string {
  const text = readText(path, maxBytes);
  const [fence] = /^\s*```/.exec(text) ?? [];
  if (fence)
    throw new UsageError(
      `${createLineLocator(text, path)(fence.length)}: it stands in a code fence. Take out the lines of backticks.`,
    );
  return text;
}

export function readUserFileBytes(path: string, maxBytes = MAX_USER_FILE_BYTES): Buffer {
  const stats = statOf(path);
  const link = !stats && tryReadLink(path);
  if (link) throw new UsageError(`${path} is a link to ${link}, which leads to no file. Fix it, or delete it.`);
  if (!stats) throw new UsageError(`There is no file ${path}.`);
  if (!stats.isFile())
    throw new UsageError(`${path} is a ${stats.isDirectory() ? 'folder' : 'pipe or a device'}, and must be a file.`);
  if (stats.size > maxBytes)
    throw new UsageError(
      `${path} is too large: it has ${formatBytes(stats.size)}, and may have up to ${formatBytes(maxBytes)}.`,
    );
  try {
    // A file in /proc reports a size of 0 and may be endless, so an empty file is not read.
    return stats.size ? readFileSync(path) : Buffer.alloc(0);
  } catch (error) {
    throw new UsageError(`${path} cannot be read: ${codeOf(error) === 'EACCES' ? 'no permission' : messageOf(error)}.`);
  }
}

function tryReadLink(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/**
 * A broken symlink counts as existing, so that reading it fails with an error: its owner believes that the file is in
 * use.
 */
export const existsOrIsLink = (path: string): boolean =>
  Boolean(statOf(path) ?? (statOf(dirname(path)) && tryReadLink(path)));

/** The sorted names in a directory. Empty if it is not a directory, or cannot be read. */
export function listNames(folder: string): string[] {
  try {
    return statOf(folder) ? readdirSync(folder).sort() : [];
  } catch {
    return [];
  }
}

/** The path of the entry called `name`, in any letter case. An exact match is preferred. */
export function findFileIgnoringCase(folder: string, name: string): string | undefined {
  const names = listNames(folder);
  const found = names.includes(name) ? name : names.find((each) => each.toLowerCase() === name.toLowerCase());
  return found && join(folder, found);
}

export async function readJson(path: string, maxBytes = MAX_USER_FILE_BYTES): Promise<ParsedData> {
  const text = readDataText(path, maxBytes);
  return (await import('./json.ts')).parseJsonData(text, createLineLocator(text, path));
}

export async function readJsonFields(path: string, maxBytes = MAX_USER_FILE_BYTES): Promise<ParsedData<JsonObject>> {
  const { value, at } = await readJson(path, maxBytes);
  if (!isObject(value)) throw new UsageError(`${at([])}: expected a JSON object.`);
  return { value, at };
}

export const readJsonObject = async (path: string, maxBytes = MAX_USER_FILE_BYTES): Promise<JsonObject> =>
  (await readJsonFields(path, maxBytes)).value;

/** Writes atomically: a crash leaves the old file or the new one. By default only its owner can read it. */
export function writeFileAtomic(path: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: mode === 0o600 ? 0o700 : undefined });
  writeFileSync(`${path}.${process.pid}`, text, { mode });
  renameSync(`${path}.${process.pid}`, path);
}

export interface MarkdownFile {
  /** The front matter, with its keys in lower case. */
  fields: JsonObject;
  body: string;
}

type LocatedMarkdown = MarkdownFile & Pick<ParsedData, 'at'>;

const FRONT_MATTER_START = /^\s*(?:<!--.*-->\s*)?---[ \t]*\n/;
const FRONT_MATTER_END = /(?<=^|\n)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

/** `path` is used only in error messages. */
export async function parseMarkdown(text: string, path: string): Promise<LocatedMarkdown> {
  const [opening = ''] = FRONT_MATTER_START.exec(text) ?? [];
  const rest = text.slice(opening.length);
  const closing = opening ? FRONT_MATTER_END.exec(rest) : null;
  const start = createLineLocator(text, path)(Math.max(0, opening.length - 1));
  if (opening && !closing && /^\s*[\w-]+:/.test(rest))
    throw new UsageError(`${start}: the front matter has no closing line of three dashes.`);
  if (!closing) return { fields: {}, body: text.trim(), at: () => `${path}:1` };
  if (closing.index > MAX_FRONT_MATTER_CHARS)
    throw new UsageError(
      `${start}: the front matter may have up to ${formatBytes(MAX_FRONT_MATTER_CHARS)}. Move the rest below it.`,
    );

  const { parseFrontMatter } = await import('./front-matter.ts');
  const { value, at } = parseFrontMatter(opening.replace(/[^\n]+/g, '') + rest.slice(0, closing.index), path);
  return { fields: value, body: rest.slice(closing.index + closing[0].length).trim(), at };
}

/** `known` holds the validated fields that `shape` names. Other fields are allowed, and not checked. */
export async function readMarkdown<Schemas extends FieldSchemas>(
  path: string,
  shape: Schemas,
  maxBytes = MAX_USER_FILE_BYTES,
): Promise<LocatedMarkdown & { known: ParsedFields<Schemas> }> {
  const markdown = await parseMarkdown(readText(path, maxBytes), path);
  return { ...markdown, known: parseFields(markdown.fields, shape, [], createFieldThrower(markdown), {}) };
}

/** Returns a function that throws an error about a field, with the field's file and line. */
export const createFieldThrower =
  ({ at }: Pick<ParsedData, 'at'>) =>
  (path: FieldPath, message: string): never => {
    throw new UsageError(`${at(path)}: ${message}`);
  };
