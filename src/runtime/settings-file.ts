// Reading a longrein.yaml. Every error names the file and the line.
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { clip, spelling } from '../core/text.ts';
import { namesIn } from '../workspace/user-files.ts';
import { readYamlValue } from '../workspace/yaml-file.ts';
import type { Given } from './settings.ts';

const LARGEST = 100_000;
const MOST_SETTINGS = 500;

export async function readSettingsFile(folder: string): Promise<Given[]> {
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
    if (seen.has(spelling(name))) throw new UsageError(`${source} is set twice. Keep one.`);
    seen.add(spelling(name));
    return { name, source, value };
  });
}
