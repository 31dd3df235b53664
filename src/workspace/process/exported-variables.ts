// Finds out which variables a command exported or unset, and sets them again for a later command.
//
// The shell lists its variables before and after the command. It writes the lists to a pipe, because they may hold
// secrets that must not reach the disk.

import type { Exports } from '../../core/workspace.ts';
import { shellQuote } from '../../util/shell.ts';

/** Variables that are not carried over: the shell sets them itself, or they mark a command's processes. */
const NOT_CARRIED = /^(?:_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|LONGREIN_RUN_\w+)$/;

/**
 * One variable in the output of `export -p`. Its value is written as $'…' or in double quotes, where an old bash leaves
 * line breaks unescaped.
 */
const DECLARATION = /^(?:declare -[b-zB-Z]+|export) (\w+)=("[^"\\]*(?:\\.[^"\\]*)*"|\$'[^'\\]*(?:\\.[^'\\]*)*')$/gms;

/**
 * Shell code that lists the variables now, and again when the shell exits. The pipe is opened for both reading and
 * writing, so that opening it never blocks.
 */
export function listVariablesScript(pipe: string): string {
  const list = `{ builtin export -p; builtin printf '\\0'; } 1<>${shellQuote(pipe)}`;
  return `__atExit=${shellQuote(list)}; eval "$__atExit"; `;
}

function parseListing(listing: string): Map<string, string> {
  const pairs = [...listing.matchAll(DECLARATION)].map(([, name = '', word = '']) => [name, word] as const);
  return new Map(pairs.filter(([name]) => !NOT_CARRIED.test(name)));
}

/** The difference between the two listings. It is empty if the shell was killed before it finished the second. */
export function diffExports(listings: string): Exports {
  const [before, after] = listings.split('\0').slice(0, -1).map(parseListing);
  if (!before || !after) return {};
  return Object.fromEntries([
    ...[...before.keys()].filter((name) => !after.has(name)).map((name) => [name, null]),
    ...[...after].filter(([name, word]) => before.get(name) !== word),
  ]);
}

/**
 * Shell code that applies `exports`. It has no line break, so the line numbers of the command after it do not change.
 */
export const applyExportsScript = (exports: Exports): string =>
  Object.entries(exports)
    .map(([name, word]) =>
      word === null ? `unset ${name}; ` : `export ${name}=${word.split('\n').join(`"$'\\n'"`)}; `,
    )
    .join('');
