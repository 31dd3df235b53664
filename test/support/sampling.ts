// How much of a long sweep is run, and which part. SEED=N picks other samples and cases, and THOROUGH=1 takes the whole sweep.
import { seeded } from './seeded.ts';

export const SEED = Number(process.env.SEED ?? 11);
if (!Number.isInteger(SEED)) throw new Error('SEED must be a whole number.');

export const IS_THOROUGH = Boolean(process.env.THOROUGH);

/** `size` of the items: one from each of as many equal stretches, so that a sample of a run's commits covers all of the run. */
export function sampleOf(items, size) {
  if (IS_THOROUGH || size >= items.length) return items;
  const { below } = seeded(SEED);
  const startOf = (stretch) => Math.floor((stretch * items.length) / size);
  return Array.from({ length: size }, (_, index) => items[startOf(index) + below(startOf(index + 1) - startOf(index))]);
}
