// Parses the front matter of a Markdown file, which is YAML or nearly so.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../util/errors.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { clip } from '../util/text.ts';
import { createLineLocator, type ParsedData } from './data.ts';
import { repairSpaces } from './no-break-spaces.ts';
import { parseYamlData, YamlSyntaxError } from './yaml.ts';

/**
 * `matter` must be padded to start on the file's first line, so that line numbers are right. Keys are returned in lower
 * case.
 */
export function parseFrontMatter(matter: string, file: string): ParsedData<JsonObject> {
  const parse = (text: string): ParsedData => parseYamlData(text, createLineLocator(text, file));
  const source = repairSpaces(matter);
  const { value, at } = tryYaml(() => parse(source)) ?? parse(quoteInvalidValues(source, parse));
  if (value !== null && !isObject(value)) throw new UsageError(`${at([])}: expected lines such as "name: release".`);

  const fields = new Map<string, JsonObject[string]>();
  for (const [written, field] of Object.entries(value ?? {})) {
    const key = written.toLowerCase();
    if (fields.has(key) && !isDeepStrictEqual(fields.get(key), field))
      throw new UsageError(`${at([written])}: ${clip(key, 60)} is set twice. Keep one.`);
    fields.set(key, field);
  }
  return { value: Object.fromEntries(fields), at };
}

function tryYaml(parse: () => ParsedData): ParsedData | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof YamlSyntaxError) return undefined;
    throw error;
  }
}

/**
 * People write `description: Use when: …` and `hint: [a] [b]`, which are not valid YAML. Such a value is quoted, so
 * that it is read as text up to the next key. The number of lines stays the same.
 */
function quoteInvalidValues(matter: string, parse: (text: string) => ParsedData): string {
  const entries = matter.split(/(?<=\n)(?=[\w-]+:\s)/).map((entry) => {
    const [, key, value] = /^([\w-]+):[ \t]+(\S.*)/s.exec(entry) ?? [];
    const lineBreaks = '\n'.repeat(entry.split('\n').length - 1);
    const isText = value !== undefined && !isValidYaml(entry, parse);
    return isText ? `${key}: ${JSON.stringify(value.trim())}${lineBreaks}` : entry;
  });
  return entries.join('');
}

/** Only a syntax error counts. Any other error is reported, with its line, when the whole text is parsed. */
function isValidYaml(entry: string, parse: (text: string) => ParsedData): boolean {
  try {
    parse(entry);
    return true;
  } catch (error) {
    return !(error instanceof YamlSyntaxError);
  }
}
