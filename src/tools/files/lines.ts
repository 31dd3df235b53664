// Formats part of a text as numbered lines, within a limit on size.
import { clip, formatNumber } from '../../util/text.ts';

const MAX_LINE_CHARS = 1000;
export const MAX_VIEW_BYTES = 32_000;

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** The number of the line that `index` is in. */
export function lineNumberAt(text: string, index: number): number {
  let line = 1;
  for (let end = text.indexOf('\n'); end >= 0 && end < index; end = text.indexOf('\n', end + 1)) line++;
  return line;
}

export interface NumberedLines {
  text: string;
  /** The number of the last line that fitted. */
  last: number;
  hasClippedLine: boolean;
}

/** Formats lines `first` to `last`, counting from 1. It stops at `maxBytes`, but always includes the first line. */
export function numberLines(
  lines: readonly string[],
  first: number,
  last: number,
  maxBytes = MAX_VIEW_BYTES,
): NumberedLines {
  const shown: string[] = [];
  const start = Math.max(first, 1);
  let bytesLeft = maxBytes;
  let hasClippedLine = false;
  for (const line of lines.slice(start - 1, last)) {
    const clipNote =
      line.length > MAX_LINE_CHARS ? ` [${formatNumber(line.length - MAX_LINE_CHARS)} more characters]` : '';
    const text = `${start + shown.length}\t${clip(line, MAX_LINE_CHARS)}${clipNote}`;
    bytesLeft -= Buffer.byteLength(text) + 1;
    if (bytesLeft < 0 && shown.length) break;
    hasClippedLine ||= clipNote !== '';
    shown.push(text);
  }
  return { text: shown.join('\n'), last: start + shown.length - 1, hasClippedLine };
}
