// Showing part of a text as numbered lines, within a bound.
import { clip, grouped } from '../../util/text.ts';

const LONGEST_LINE = 1000;
export const LONGEST_VIEW = 32_000;

export function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** The number of the line that `index` is in. */
export function lineAt(text: string, index: number): number {
  let line = 1;
  for (let end = text.indexOf('\n'); end >= 0 && end < index; end = text.indexOf('\n', end + 1)) line++;
  return line;
}

export interface View {
  text: string;
  /** The number of the last line that there was room for. */
  last: number;
  hasClippedLine: boolean;
}

/** Lines `first` to `last`, counting from 1. */
export function numbered(lines: readonly string[], first: number, last: number, bytes = LONGEST_VIEW): View {
  const shown: string[] = [];
  const start = Math.max(first, 1);
  let room = bytes;
  let hasClippedLine = false;
  for (const line of lines.slice(start - 1, last)) {
    const rest = line.length > LONGEST_LINE ? ` [${grouped(line.length - LONGEST_LINE)} more characters]` : '';
    const text = `${start + shown.length}\t${clip(line, LONGEST_LINE)}${rest}`;
    room -= Buffer.byteLength(text) + 1;
    if (room < 0 && shown.length) break;
    hasClippedLine ||= rest !== '';
    shown.push(text);
  }
  return { text: shown.join('\n'), last: start + shown.length - 1, hasClippedLine };
}
