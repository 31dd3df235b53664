// Rewrites an MCP server's entry from the spellings of other clients, and of READMEs, to the one that `config.ts` parses.
import { resolve } from 'node:path';
import { isObject, type Json } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';

const SYNONYMS = { serverUrl: 'url', httpUrl: 'url', transport: 'type', transportType: 'type', environment: 'env' };

/** `folder` is where a relative command starts. */
export function normalizeEntry(written: Json, folder: string): Json {
  if (!isObject(written)) return written;
  const entry = { ...written };
  for (const [synonym, name] of Object.entries(SYNONYMS)) {
    if (entry[synonym] === undefined || entry[name] !== undefined) continue;
    entry[name] = entry[synonym];
    delete entry[synonym];
  }
  const { command, args = [] } = entry;
  if (!Array.isArray(args)) return entry;
  const words = typeof command === 'string' && isCommandLine(command, folder) ? splitWords(command) : command;
  const line = [...(Array.isArray(words) ? words : [words]), ...args];
  // On Windows npx must be started through cmd, and files that a team shares keep that form.
  const isWrapped = /^cmd(?:\.exe)? \/c$/i.test(line.slice(0, 2).join(' ')) && line.length > 2;
  if (!isWrapped && !Array.isArray(words)) return entry;
  const [program, ...rest] = line.slice(isWrapped ? 2 : 0);
  return { ...entry, command: program, args: rest as Json[] };
}

/** Whether `command` is a program with arguments, as opposed to a path with a space in it. */
function isCommandLine(command: string, folder: string): boolean {
  const [first = '', ...rest] = splitWords(command);
  if (!rest.length || statOf(resolve(folder, command))) return false;
  return !/[/$]/.test(first) || statOf(resolve(folder, first))?.isFile() === true;
}

const splitWords = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
