// The fields at the head of a Markdown file, which are YAML or nearly so.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../util/errors.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { clip } from '../util/text.ts';
import { type Data, linesOf } from './data.ts';
import { NotYaml, yamlData } from './yaml.ts';

/** `matter` begins on the file's first line. The keys come back in lower case. */
export function frontMatterData(matter: string, file: string): Data<JsonObject> {
  const read = (text: string): Data => yamlData(text, linesOf(text, file));
  const source = matter.replaceAll('\u00a0', ' ');
  const { value, at } = ifYaml(() => read(source)) ?? read(withValuesQuoted(source, read));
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

function ifYaml(read: () => Data): Data | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof NotYaml) return undefined;
    throw error;
  }
}

/** People write `description: Use when: …` and `hint: [a] [b]`, which are not YAML. Such a value is text, up to the next key. */
function withValuesQuoted(matter: string, read: (text: string) => Data): string {
  const entries = matter.split(/(?<=\n)(?=[\w-]+:\s)/).map((entry) => {
    const [, key, value] = /^([\w-]+):[ \t]+(\S.*)/s.exec(entry) ?? [];
    const breaks = '\n'.repeat(entry.split('\n').length - 1);
    const isText = value !== undefined && !isSound(entry, read);
    return isText ? `${key}: ${JSON.stringify(value.trim())}${breaks}` : entry;
  });
  return entries.join('');
}

/** Any other fault is left as it is, for the reading of the whole to refuse with its line. */
function isSound(entry: string, read: (text: string) => Data): boolean {
  try {
    return Boolean(read(entry));
  } catch (error) {
    return !(error instanceof NotYaml);
  }
}
