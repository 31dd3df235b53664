// Rewrites absolute paths in a text or a command line, so that they point to the copy of a directory instead of the
// original.

import { isInside } from '../../util/paths.ts';
import { shellQuote } from '../../util/shell.ts';

/** If several mappings contain a path, the one with the longest `from` applies. */
export interface PathMapping {
  from: string;
  to: string;
}

/** A mapping that exempts a directory from the mapping of its parent. */
export const identityMapping = (path: string): PathMapping => ({ from: path, to: path });

const longestFirst = (moves: PathMapping[]): PathMapping[] => moves.toSorted((a, b) => b.from.length - a.from.length);

export function remapPath(path: string, moves: PathMapping[]): string {
  const move = longestFirst(moves).find(({ from }) => isInside(from, path));
  return move ? move.to + path.slice(move.from.length) : path;
}

/** `format` returns the text to insert for a new path, given the text that precedes it. */
export function remapPathsInText(
  text: string,
  moves: PathMapping[],
  format = (path: string, _before: string) => path,
): string {
  if (!moves.some(({ from }) => text.includes(from))) return text;
  const patterns = longestFirst(moves).map(({ from }) => from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  // A match must not be the end of a longer path or the start of a longer name. A compiler's -I/path does match.
  const paths = new RegExp(`(?:(?<![\\w.~}-])|(?<=(?:^|\\s)-[A-Z]))(?:${patterns.join('|')})(?![\\w.@+-])`, 'g');
  return text.replace(paths, (path, offset: number) => {
    const { to = path } = moves.find(({ from }) => from === path) ?? {};
    return to === path ? path : format(to, text.slice(0, offset));
  });
}

/**
 * Rewrites the paths in a shell command line, including those written with ~ or $HOME, and quotes new paths as needed.
 */
export function remapPathsInCommand(command: string, moves: PathMapping[], home?: string): string {
  const homeRelative = moves.flatMap(({ from, to }) =>
    home && isInside(home, from)
      ? ['~', '$HOME', `\${HOME}`].map((name) => ({ from: name + from.slice(home.length), to }))
      : [],
  );
  return remapPathsInText(command, [...moves, ...homeRelative], quoteInContext);
}

/**
 * Quotes `path` for the shell. If the text `before` it leaves a quote open, that quote is closed and reopened around
 * it.
 */
function quoteInContext(path: string, before: string): string {
  if (/^[\w/.@+-]*$/.test(path)) return path;
  const [openQuote] = /['"]/.exec(before.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"].*)/gs, '$1')) ?? [];
  return openQuote ? openQuote + shellQuote(path) + openQuote : shellQuote(path);
}
