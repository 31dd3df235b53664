// Rewrites the absolute paths in a text or a command, for a folder whose copy is to be used in its place.

import { isInside } from '../../util/paths.ts';
import { quoted } from '../../util/shell.ts';

/** Where several hold a path, the longest `from` decides. One whose `to` is its `from` keeps that folder where it is. */
export interface Move {
  from: string;
  to: string;
}

export const staying = (path: string): Move => ({ from: path, to: path });

const longestFirst = (moves: Move[]): Move[] => moves.toSorted((a, b) => b.from.length - a.from.length);

export function movePath(path: string, moves: Move[]): string {
  const move = longestFirst(moves).find(({ from }) => isInside(from, path));
  return move ? move.to + path.slice(move.from.length) : path;
}

/** `write` gives the text for a new path, and is told what stands before it. */
export function movePathsIn(text: string, moves: Move[], write = (path: string, _before: string) => path): string {
  if (!moves.some(({ from }) => text.includes(from))) return text;
  const names = longestFirst(moves).map(({ from }) => from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  // Neither the tail of a longer path nor the head of a longer name. A compiler's -I/path counts.
  const paths = new RegExp(`(?:(?<![\\w.~}-])|(?<=(?:^|\\s)-[A-Z]))(?:${names.join('|')})(?![\\w.@+-])`, 'g');
  return text.replace(paths, (path, offset: number) => {
    const { to = path } = moves.find(({ from }) => from === path) ?? {};
    return to === path ? path : write(to, text.slice(0, offset));
  });
}

/** Like `movePathsIn`, for a shell's command line, which may also name a folder from `home`. */
export function movePathsInCommand(command: string, moves: Move[], home?: string): string {
  const fromHome = moves.flatMap(({ from, to }) =>
    home && isInside(home, from)
      ? ['~', '$HOME', `\${HOME}`].map((name) => ({ from: name + from.slice(home.length), to }))
      : [],
  );
  return movePathsIn(command, [...moves, ...fromHome], asShellText);
}

function asShellText(path: string, before: string): string {
  if (/^[\w/.@+-]*$/.test(path)) return path;
  const [openQuote] = /['"]/.exec(before.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"].*)/gs, '$1')) ?? [];
  return openQuote ? openQuote + quoted(path) + openQuote : quoted(path);
}
