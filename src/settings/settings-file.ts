// Reads a longrein.yaml. Every error names the file and the line.
import { join } from 'node:path';
import { listNames } from '../formats/user-files.ts';
import { readYamlFile } from '../formats/yaml-file.ts';
import { UsageError } from '../util/errors.ts';
import { isObject } from '../util/json.ts';
import { clip, normalizeKey } from '../util/text.ts';
import type { SettingValue } from './settings.ts';

const MAX_FILE_BYTES = 100_000;
const MAX_SETTINGS = 500;

export function findSettingsFile(folder: string): string | undefined {
  const names = listNames(folder).filter((name) => /^longrein\.ya?ml$/i.test(name));
  if (names.length > 1) throw new UsageError(`${folder} has both ${names.join(' and ')}. Keep one.`);
  return names[0] && join(folder, names[0]);
}

export async function readSettingsFile(path: string): Promise<SettingValue[]> {
  const { value: content, at } = await readYamlFile(path, MAX_FILE_BYTES);
  if (content !== null && !isObject(content))
    throw new UsageError(`${at([])}: expected lines such as "maxSteps: 200".`);

  const entries = Object.entries(content ?? {});
  if (entries.length > MAX_SETTINGS) throw new UsageError(`${at([])}: it has over ${MAX_SETTINGS} settings.`);
  const seen = new Set<string>();
  return entries.map(([name, value]) => {
    const source = `${at([name])}: ${clip(name, 60)}`;
    if (seen.has(normalizeKey(name))) throw new UsageError(`${source} is set twice. Keep one.`);
    seen.add(normalizeKey(name));
    return { name, source, value };
  });
}
