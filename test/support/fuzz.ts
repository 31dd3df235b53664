// Seeded property tests, and texts made of the pieces that a parser cares about.
import fc from 'fast-check';
import { IS_THOROUGH, SEED } from './sampling.ts';

export const runs = (numRuns) => ({ seed: SEED, numRuns: IS_THOROUGH ? numRuns * 10 : numRuns });

/** The last argument is the predicate. */
export const holds = (numRuns, ...property) => fc.assert(fc.property(...property), runs(numRuns));
export const comesTrue = (numRuns, ...property) => fc.assert(fc.asyncProperty(...property), runs(numRuns));

export const textOf = (pieces, maxLength = 20) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((all) => all.join(''));

export const MARKS = [...'{}[]()<>"\'`\\/,:;=#&*!|?%@$-+._ \t\n\r07aé中😀', '//', '---', ': ', '- ', '\u00a0', '\x1b'];

/** `whole`, a text or bytes, in pieces. */
export function cutAt(whole, places) {
  const ends = [...places.map((place) => place % (whole.length + 1)), whole.length].sort((a, b) => a - b);
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end));
}
