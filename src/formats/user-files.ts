// Reads the files that users write. Every error names the file, and the line if there is one.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, UsageError } from '../util/errors.ts';
import { type Fields, fieldsIn, type Path, type Shape } from '../util/fields.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { size } from '../util/text.ts';
import { type Data, linesOf } from './data.ts';

export const LARGEST = 1e6;
const LONGEST_FRONT_MATTER = 64_000;

/** Reads a UTF-8 file, and normalizes its line endings to \n. */
export function readText(path: string, largest = LARGEST): string {
  const bytes = bytesAt(path, largest);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const wrong = text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
  if (wrong >= 0) throw new UsageError(`${linesOf(text, path)(wrong)}: this is not text in UTF-8. Save it as UTF-8.`);
  return text;
}

/**
 * Reads the text of a JSON, YAML or TOML file. These are often copied from a chat, so a code fence gets its own error.
 */
export function readData(path: string, largest = LARGEST): string {
  const text = readText(path, largest);
  const [fence] = /^\s*```/.exec(text) ?? [];
  if (fence)
    throw new UsageError(
      `${linesOf(text, path)(fence.length)}: it stands in a code fence. Take out the lines of backticks.`,
    );
  return text;
}

export function bytesAt(path: string, largest = LARGEST): Buffer {
  const stats = statOf(path);
  const link = !stats && linkAt(path);
  if (link) throw new UsageError(`${path} is a link to ${link}, which leads to no file. Mend it, or delete it.`);
  if (!stats) throw new UsageError(`There is no file ${path}.`);
  if (!stats.isFile())
    throw new UsageError(`${path} is a ${stats.isDirectory() ? 'folder' : 'pipe or a device'}, and must be a file.`);
  if (stats.size > largest)
    throw new UsageError(`${path} is too large: it has ${size(stats.size)}, and may have up to ${size(largest)}.`);
  try {
    // A file in /proc reports a size of 0 and may be endless, so an empty file is not read.
    return stats.size ? readFileSync(path) : Buffer.alloc(0);
  } catch (error) {
    throw new UsageError(`${path} cannot be read: ${codeOf(error) === 'EACCES' ? 'no permission' : messageOf(error)}.`);
  }
}

function linkAt(path: string): string | undefined {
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
export const isThere = (path: string): boolean => Boolean(statOf(path) ?? (statOf(dirname(path)) && linkAt(path)));

/** The sorted names in a directory. Empty if it is not a directory, or cannot be read. */
export function namesIn(folder: string): string[] {
  try {
    return statOf(folder) ? readdirSync(folder).sort() : [];
  } catch {
    return [];
  }
}

/** The path of the entry called `name`, in any letter case. An exact match is preferred. */
export function fileIn(folder: string, name: string): string | undefined {
  const names = namesIn(folder);
  const found = names.includes(name) ? name : names.find((each) => each.toLowerCase() === name.toLowerCase());
  return found && join(folder, found);
}

export async function readJson(path: string, largest = LARGEST): Promise<Data> {
  const text = readData(path, largest);
  return (await import('./json.ts')).jsonData(text, linesOf(text, path));
}

export async function readJsonFields(path: string, largest = LARGEST): Promise<Data<JsonObject>> {
  const { value, at } = await readJson(path, largest);
  if (!isObject(value)) throw new UsageError(`${at([])}: expected a JSON object.`);
  return { value, at };
}

export const readJsonObject = async (path: string, largest = LARGEST): Promise<JsonObject> =>
  (await readJsonFields(path, largest)).value;

/** Writes atomically: a crash leaves the old file or the new one. By default only its owner can read it. */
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

type Placed = Markdown & Pick<Data, 'at'>;

const OPENING = /^\s*(?:<!--.*-->\s*)?---[ \t]*\n/;
const CLOSING = /(?<=^|\n)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

/** `path` is used only in error messages. */
export async function parseMarkdown(text: string, path: string): Promise<Placed> {
  const [opening = ''] = OPENING.exec(text) ?? [];
  const rest = text.slice(opening.length);
  const closing = opening ? CLOSING.exec(rest) : null;
  const start = linesOf(text, path)(Math.max(0, opening.length - 1));
  if (opening && !closing && /^\s*[\w-]+:/.test(rest))
    throw new UsageError(`${start}: the front matter has no closing line of three dashes.`);
  if (!closing) return { fields: {}, body: text.trim(), at: () => `${path}:1` };
  if (closing.index > LONGEST_FRONT_MATTER)
    throw new UsageError(
      `${start}: the front matter may have up to ${size(LONGEST_FRONT_MATTER)}. Move the rest below it.`,
    );

  const { frontMatterData } = await import('./front-matter.ts');
  const { value, at } = frontMatterData(opening.replace(/[^\n]+/g, '') + rest.slice(0, closing.index), path);
  return { fields: value, body: rest.slice(closing.index + closing[0].length).trim(), at };
}

/** `known` holds the validated fields that `shape` names. Other fields are allowed, and not checked. */
export async function readMarkdown<Of extends Shape>(
  path: string,
  shape: Of,
  largest = LARGEST,
): Promise<Placed & { known: Fields<Of> }> {
  const markdown = await parseMarkdown(readText(path, largest), path);
  return { ...markdown, known: fieldsIn(markdown.fields, shape, [], refuser(markdown), {}) };
}

/** Returns a function that throws an error about a field, with the field's file and line. */
export const refuser =
  ({ at }: Pick<Data, 'at'>) =>
  (path: Path, fault: string): never => {
    throw new UsageError(`${at(path)}: ${fault}`);
  };
