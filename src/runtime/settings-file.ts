// Reading a longrein.yaml. Every error names the file and the line.
import { join } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { spelling } from '../core/text.ts';
import { namesIn } from '../workspace/user-files.ts';
import { readYaml } from '../workspace/yaml-file.ts';
import type { Given } from './settings.ts';

const LARGEST = 100_000;

export async function readSettingsFile(folder: string): Promise<Given[]> {
  const names = namesIn(folder).filter((name) => /^longrein\.ya?ml$/i.test(name));
  if (names.length > 1) throw new UsageError(`${folder} has both ${names.join(' and ')}. Keep one.`);
  if (!names[0]) return [];
  const path = join(folder, names[0]);
  const { document, at } = await readYaml(path, LARGEST);
  const { isMap, isNode } = (await import('yaml')).default;

  const { contents } = document;
  if (!contents || (!isMap(contents) && contents.toJSON() === null)) return [];
  if (!isMap(contents)) throw new UsageError(`${at(contents.range[0])}: expected lines such as "maxSteps: 200".`);

  const seen = new Set<string>();
  return contents.items.map(({ key, value }) => {
    const name = String(key);
    const source = `${at(key?.range[0])}: ${name}`;
    if (seen.has(spelling(name))) throw new UsageError(`${source} is set twice. Keep one.`);
    seen.add(spelling(name));
    try {
      return { name, source, value: isNode(value) ? value.toJS(document) : null };
    } catch (error) {
      throw new UsageError(`${source}: ${messageOf(error)}.`);
    }
  });
}
