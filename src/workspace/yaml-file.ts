// Reading a YAML file that a user wrote, so that every error can name its line.
import type { Document } from 'yaml';
import { UsageError } from '../core/errors.ts';
import { readText } from './user-files.ts';

export interface YamlFile {
  /** It may hold a key twice. */
  document: Document.Parsed;
  /** FILE:LINE of a place in the text. */
  at(offset?: number): string;
}

export async function readYaml(path: string, largest: number): Promise<YamlFile> {
  const text = readText(path, largest);
  const { LineCounter, parseDocument } = (await import('yaml')).default;
  const lineCounter = new LineCounter();
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false, merge: true };
  const document = parseDocument(text.replaceAll('\u00a0', ' '), options);
  const at = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (!error) return { document, at };
  const advice = error.code === 'BLOCK_AS_IMPLICIT_KEY' ? ' Put quotes around a value that has a colon in it.' : '';
  throw new UsageError(`${at(error.pos[0])}: ${error.message}.${advice}`);
}
