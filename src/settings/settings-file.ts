// Reading a longrein.yaml. Every error names the file and the line.
import { join } from 'node:path';
import { namesIn } from '../formats/user-files.ts';
import { readYamlValue } from '../formats/yaml-file.ts';
import { UsageError } from '../util/errors.ts';
import { isObject } from '../util/json.ts';
import { clip, normalizeKey } from '../util/text.ts';
import type { SettingValue } from './settings.ts';

const LARGEST = 100_000;
const MOST_SETTINGS = 500;

export async function readSettingsFile(folder: string): Promise<SettingValue[]> {
  const names = namesIn(folder).filter((name) => /^longrein\.ya?ml$/i.test(name));
  if (names.length > 1) throw new UsageError(`${folder} has both ${names.join(' and ')}. Keep one.`);
  if (!names[0]) return [];
  const { value: all, at } = await readYamlValue(join(folder, names[0]), LARGEST);
  if (all !== null && !isObject(all)) throw new UsageError(`${at([])}: expected lines such as "maxSteps: 200".`);

  const entries = Object.entries(all ?? {});
  if (entries.length > MOST_SETTINGS) throw new UsageError(`${at([])}: it has over ${MOST_SETTINGS} settings.`);
  const seen = new Set<string>();
  return entries.map(([name, value]) => {
    const source = `${at([name])}: ${clip(name, 60)}`;
    if (seen.has(normalizeKey(name))) throw new UsageError(`${source} is set twice. Keep one.`);
    seen.add(normalizeKey(name));
    return { name, source, value };
  });
}
