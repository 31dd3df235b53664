// Replaces text within a file's text. Nothing outside the match changes, and inside it only what differs.
//
// Matching is done with every line ending turned into LF, since that is how models see and write text.
import { findLooseMatches, type TextSplice } from './loose-match.ts';

/** `isLoose` means that there was no exact match, and whitespace was ignored. */
export type ReplaceResult =
  | { kind: 'done'; text: string; splices: TextSplice[]; isLoose: boolean }
  | { kind: 'ambiguous'; starts: number[]; isLoose: boolean }
  | { kind: 'miss' };

export const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

/** The offsets in the result refer to `withLf(text)`. */
export function replaceText(text: string, from: string, to: string, all: boolean): ReplaceResult {
  const lfText = withLf(text);
  const oldText = withLf(from);
  const newText = withLf(to);
  const exact = findOccurrences(lfText, oldText, all).map((start) => ({
    start,
    end: start + oldText.length,
    text: newText,
  }));
  const isLoose = !exact.length;
  const splices = isLoose ? findLooseMatches(lfText, oldText, newText) : exact;
  if (!splices.length) return { kind: 'miss' };
  if (splices.length > 1 && (isLoose || !all))
    return { kind: 'ambiguous', starts: splices.map(({ start }) => start), isLoose };
  const trimmed = splices.map((splice) => trimUnchanged(lfText, splice));
  return { kind: 'done', text: applySplices(text, trimmed), splices, isLoose };
}

/** Returns `content` with the line endings of the `text` that it replaces. Content that has a CRLF is kept as it is. */
export function keepLineEndings(text: string, content: string): string {
  if (content.includes('\r\n')) return content;
  const lfText = withLf(text);
  return applySplices(text, [trimUnchanged(lfText, { start: 0, end: lfText.length, text: content })]);
}

const MAX_AMBIGUOUS_MATCHES = 100;

/** For a single replacement, overlapping occurrences count too, since they also make it ambiguous. */
function findOccurrences(text: string, wanted: string, all: boolean): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (all ? wanted.length : 1))) {
    starts.push(at);
    if (!all && starts.length > MAX_AMBIGUOUS_MATCHES) break;
  }
  return starts;
}

/** Drops the prefix and suffix that the old and the new text share, so that those lines keep their line endings. */
function trimUnchanged(lfText: string, { start, end, text }: TextSplice): TextSplice {
  const maxShared = Math.min(end - start, text.length);
  let prefix = 0;
  let suffix = 0;
  while (prefix < maxShared && lfText[start + prefix] === text[prefix]) prefix++;
  while (prefix + suffix < maxShared && lfText[end - 1 - suffix] === text[text.length - 1 - suffix]) suffix++;
  return { start: start + prefix, end: end - suffix, text: text.slice(prefix, text.length - suffix) };
}

/** Applies splices to `text`. They must be in order, and their offsets refer to `withLf(text)`. */
function applySplices(text: string, splices: TextSplice[]): string {
  let crCount = 0;
  let nextCrlf = text.indexOf('\r\n');
  /** It scans forward only, so the offsets must not decrease from call to call. */
  function originalOffset(lfOffset: number): number {
    while (nextCrlf >= 0 && nextCrlf < lfOffset + crCount) {
      nextCrlf = text.indexOf('\r\n', nextCrlf + 2);
      crCount++;
    }
    return lfOffset + crCount;
  }

  // Inserted lines get the ending of the line where the splice starts. If that line has none, they get that of the line
  // before.
  const lastLf = text.lastIndexOf('\n');
  let nextLf = -1;
  function lineEndingAt(start: number): string {
    if (nextLf < start) nextLf = start > lastLf ? lastLf : text.indexOf('\n', start);
    return text[nextLf - 1] === '\r' ? '\r\n' : '\n';
  }

  const pieces: string[] = [];
  let copiedUpTo = 0;
  for (const splice of splices) {
    const start = originalOffset(splice.start);
    pieces.push(text.slice(copiedUpTo, start), splice.text.replaceAll('\n', lineEndingAt(start)));
    copiedUpTo = originalOffset(splice.end);
  }
  return pieces.join('') + text.slice(copiedUpTo);
}
