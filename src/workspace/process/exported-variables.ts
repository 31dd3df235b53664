// Finding out which variables a command has exported or unset, and setting them again for another.
//
// The shell lists its variables before and after the command, into a pipe: they may be secrets, and are not to reach the disk.

import type { Exports } from '../../core/workspace.ts';
import { quoted } from '../../util/shell.ts';

/** The shell sets these for itself, or they mark a command's processes. */
const NOT_CARRIED = /^(?:_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|LONGREIN_RUN_\w+)$/;

/** A value as bash writes it: in double quotes, where an old bash leaves line breaks as they are, or as $'…'. */
const DECLARATION = /^(?:declare -[b-zB-Z]+|export) (\w+)=("[^"\\]*(?:\\.[^"\\]*)*"|\$'[^'\\]*(?:\\.[^'\\]*)*')$/gms;

/** Shell code that lists the variables now, and again when the shell exits. Opened both ways, a pipe never waits for a reader. */
export function listingVariables(pipe: string): string {
  const list = `{ builtin export -p; builtin printf '\\0'; } 1<>${quoted(pipe)}`;
  return `__atExit=${quoted(list)}; eval "$__atExit"; `;
}

function variablesIn(listing: string): Map<string, string> {
  const pairs = [...listing.matchAll(DECLARATION)].map(([, name = '', word = '']) => [name, word] as const);
  return new Map(pairs.filter(([name]) => !NOT_CARRIED.test(name)));
}

/** Nothing has changed if the shell was killed before its second listing was whole. */
export function exportsBetween(listings: string): Exports {
  const [before, after] = listings.split('\0').slice(0, -1).map(variablesIn);
  if (!before || !after) return {};
  return Object.fromEntries([
    ...[...before.keys()].filter((name) => !after.has(name)).map((name) => [name, null]),
    ...[...after].filter(([name, word]) => before.get(name) !== word),
  ]);
}

/** Shell code that repeats them. It takes no line, so that the line numbers of the command after it stay. */
export const repeating = (exports: Exports): string =>
  Object.entries(exports)
    .map(([name, word]) =>
      word === null ? `unset ${name}; ` : `export ${name}=${word.split('\n').join(`"$'\\n'"`)}; `,
    )
    .join('');
