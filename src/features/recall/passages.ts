// Where an output is cut into passages. A cut depends only on the bytes just before it, so any passage is found
// without reading those before it, and none moves when the output grows.
import type { Outputs } from '../../core/journal.ts';

export const PASSAGE_BYTES = 1600;

/** Where a passage that begins at `start` ends: after a line if it can, else after a word, else between two characters. */
export function boundary(bytes: Buffer, start: number): number {
  const piece = bytes.subarray(start, start + PASSAGE_BYTES);
  const end =
    piece.lastIndexOf('\n') + 1 || piece.lastIndexOf(' ') + 1 || piece.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
  return start + (end > 0 ? end : piece.length);
}

/** An output as far as it has been written. Its passages count from 0, and each is shorter than twice `PASSAGE_BYTES`. */
export interface CutOutput {
  size: number;
  count: number;
  /** The byte at which a passage starts, or `size` for those past the last. */
  startOf(passage: number): number;
  passageAt(byte: number): number;
}

export function cutOutput(outputs: Outputs, ref: string): CutOutput {
  const size = outputs.size(ref);
  const count = Math.ceil(size / PASSAGE_BYTES);
  function startOf(passage: number): number {
    if (passage <= 0 || passage >= count) return passage > 0 ? size : 0;
    const from = (passage - 1) * PASSAGE_BYTES;
    return from + boundary(outputs.slice(ref, from, from + PASSAGE_BYTES), 0);
  }
  function passageAt(byte: number): number {
    const passage = Math.floor(byte / PASSAGE_BYTES);
    return byte >= startOf(passage + 1) ? passage + 1 : passage;
  }
  return { size, count, startOf, passageAt };
}
