// Runs once, before all tests.
import { SEED } from './sampling.ts';

export function setup() {
  console.log(`Samples and random cases come from SEED=${SEED}.`);
}
