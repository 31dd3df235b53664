// Replacing text within a text. Nothing outside the matched span changes, and within it only what differs.
//
// Matching is done on the text with LF for every line end, since that is how models see and write it.
import { looseMatches } from './loose.ts';

export interface Splice {
  start: number;
  end: number;
  text: string;
}

export type Replacement =
  | { kind: 'done'; text: string; splices: Splice[]; isLoose: boolean }
  | { kind: 'ambiguous'; starts: number[]; isLoose: boolean }
  | { kind: 'miss' };

export const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

/** The positions that it returns are those of `withLf(text)`. */
export function replace(text: string, from: string, to: string, all: boolean): Replacement {
  const flat = withLf(text);
  const [wanted, given] = [withLf(from), withLf(to)];
  const exact = occurrences(flat, wanted, all).map((start) => ({ start, end: start + wanted.length, text: given }));
  const isLoose = !exact.length;
  const splices = isLoose ? looseMatches(flat, wanted, given) : exact;
  if (!splices.length) return { kind: 'miss' };
  if (splices.length > 1 && (isLoose || !all))
    return { kind: 'ambiguous', starts: splices.map(({ start }) => start), isLoose };
  return {
    kind: 'done',
    text: spliced(
      text,
      splices.map((splice) => narrowed(flat, splice)),
    ),
    splices,
    isLoose,
  };
}

/** `content` in place of all of `text`, in the line ends that `text` has. */
export function rewrite(text: string, content: string): string {
  if (content.includes('\r\n')) return content;
  const flat = withLf(text);
  return spliced(text, [narrowed(flat, { start: 0, end: flat.length, text: content })]);
}

const MOST_LISTED = 100;

/** Overlapping occurrences make a single replacement ambiguous too. */
function occurrences(text: string, wanted: string, all: boolean): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (all ? wanted.length : 1))) {
    if (starts.push(at) > MOST_LISTED && !all) break;
  }
  return starts;
}

/** Without what old and new share at both ends, so that those lines keep their own line ends. */
function narrowed(flat: string, { start, end, text }: Splice): Splice {
  const most = Math.min(end - start, text.length);
  let before = 0;
  let after = 0;
  while (before < most && flat[start + before] === text[before]) before++;
  while (before + after < most && flat[end - 1 - after] === text[text.length - 1 - after]) after++;
  return { start: start + before, end: end - after, text: text.slice(before, text.length - after) };
}

/** Apply splices, given in order and in the positions of `withLf(text)`, to `text` itself. */
function spliced(text: string, splices: Splice[]): string {
  let skipped = 0;
  let nextCrlf = text.indexOf('\r\n');
  function position(flatPosition: number): number {
    for (; nextCrlf >= 0 && nextCrlf < flatPosition + skipped; skipped++) nextCrlf = text.indexOf('\r\n', nextCrlf + 2);
    return flatPosition + skipped;
  }

  // New lines end as the line that they begin in does, or, at the end of the text, as the line before.
  const lastLf = text.lastIndexOf('\n');
  let nextLf = -1;
  function lineEndAt(start: number): string {
    if (nextLf < start) nextLf = start > lastLf ? lastLf : text.indexOf('\n', start);
    return text[nextLf - 1] === '\r' ? '\r\n' : '\n';
  }

  const pieces: string[] = [];
  let copied = 0;
  for (const splice of splices) {
    const start = position(splice.start);
    pieces.push(text.slice(copied, start), splice.text.replaceAll('\n', lineEndAt(start)));
    copied = position(splice.end);
  }
  return pieces.join('') + text.slice(copied);
}
