// Turning the bytes of a command's output into text for an excerpt.
import { stripVTControlCharacters } from 'node:util';

const NEWLINE = 10;
/** A percentage, a count such as 3/10, a transfer rate or a time. */
const PROGRESS = /\d ?%|\d\/\d|B\/s|\d:\d\d/;

const isContinuationByte = (byte: number): boolean => (byte & 0xc0) === 0x80;

/** Ends the first part of an output at the end of a line if one is near, and otherwise between two UTF-8 characters. */
export function cutHead(bytes: Buffer): Buffer {
  const lineEnd = bytes.lastIndexOf(NEWLINE);
  if (lineEnd > bytes.length * 0.8) return bytes.subarray(0, lineEnd + 1);
  const lastCharacter = bytes.findLastIndex((byte) => !isContinuationByte(byte));
  return bytes.subarray(0, lastCharacter);
}

/** Starts the last part of an output at the start of a line if one is near, and otherwise between two UTF-8 characters. */
export function cutTail(bytes: Buffer): Buffer {
  const lineEnd = bytes.indexOf(NEWLINE);
  if (lineEnd >= 0 && lineEnd < bytes.length * 0.2) return bytes.subarray(lineEnd + 1);
  return bytes.subarray(bytes.findIndex((byte) => !isContinuationByte(byte)));
}

/** The text without colour codes, NUL bytes and the final newline, and with only the last state of each progress bar. */
export function toPlainText(bytes: Buffer): string {
  const lines = stripVTControlCharacters(bytes.toString()).split(/\r?\n/);
  return lines.map(collapseProgress).join('\n').replaceAll('\0', '␀').replace(/\n$/, '');
}

/** A carriage return redraws a line. Earlier states that look like progress are dropped, and the others become lines. */
function collapseProgress(line: string): string {
  if (!line.includes('\r')) return line;
  const states = line.split('\r').filter(Boolean);
  return states.filter((state, index) => index === states.length - 1 || !PROGRESS.test(state)).join('\n');
}
