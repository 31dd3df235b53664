// Splits an output into passages. A boundary depends only on the bytes just before it, so any passage can be found
// without reading the earlier ones, and no boundary moves when the output grows.
import type { Outputs } from '../../core/journal.ts';

export const PASSAGE_BYTES = 1600;

const isUtf8Continuation = (byte: number): boolean => (byte & 0xc0) === 0x80;

/**
 * Where a passage that begins at `start` ends: after a line if it can, else after a word, else between two characters.
 */
export function findPassageEnd(bytes: Buffer, start: number): number {
  const piece = bytes.subarray(start, start + PASSAGE_BYTES);
  for (const separator of ['\n', ' ']) {
    const index = piece.lastIndexOf(separator);
    if (index >= 0) return start + index + 1;
  }
  const lastCharacter = piece.findLastIndex((byte) => !isUtf8Continuation(byte));
  return start + (lastCharacter > 0 ? lastCharacter : piece.length);
}

/**
 * An output as far as it has been written. Its passages count from 0, and each is shorter than twice `PASSAGE_BYTES`.
 */
interface SplitOutput {
  size: number;
  passageCount: number;
  /** The byte at which a passage starts: 0 for a negative number, and `size` for one past the last passage. */
  startOf(passage: number): number;
  passageAt(byte: number): number;
}

export function splitOutput(outputs: Outputs, ref: string): SplitOutput {
  const size = outputs.size(ref);
  const passageCount = Math.ceil(size / PASSAGE_BYTES);
  function startOf(passage: number): number {
    if (passage <= 0) return 0;
    if (passage >= passageCount) return size;
    const from = (passage - 1) * PASSAGE_BYTES;
    return from + findPassageEnd(outputs.slice(ref, from, from + PASSAGE_BYTES), 0);
  }
  function passageAt(byte: number): number {
    const passage = Math.floor(byte / PASSAGE_BYTES);
    return byte >= startOf(passage + 1) ? passage + 1 : passage;
  }
  return { size, passageCount, startOf, passageAt };
}
