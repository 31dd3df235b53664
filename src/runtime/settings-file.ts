// Reading a longrein.yaml. Every error names the file and the line.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { size, spelling } from '../core/text.ts';
import { statOf } from '../workspace/paths.ts';
import { decode } from '../workspace/text-file.ts';
import type { Given } from './settings.ts';

const LARGEST = 100_000;

export async function readSettingsFile(folder: string): Promise<Given[]> {
  const names = statOf(folder) ? readdirSync(folder).filter((name) => /^longrein\.ya?ml$/i.test(name)) : [];
  if (names.length > 1) throw new UsageError(`${folder} has both ${names.join(' and ')}. Keep one.`);
  if (!names[0]) return [];
  const path = join(folder, names[0]);
  const stats = statOf(path);
  const text = stats?.isFile() && stats.size <= LARGEST ? decode(readFileSync(path))?.text : undefined;
  if (text === undefined) throw new UsageError(`${path} must be a text file of up to ${size(LARGEST)}.`);

  const { isMap, isNode, LineCounter, parseDocument } = (await import('yaml')).default;
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' '), {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
  });
  const at = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) {
    const advice = error.code === 'BLOCK_AS_IMPLICIT_KEY' ? ' Put quotes around a value that has a colon in it.' : '';
    throw new UsageError(`${at(error.pos[0])}: ${error.message}.${advice}`);
  }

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
