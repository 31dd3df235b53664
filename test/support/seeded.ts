// Luck that a seed decides.
import { createHash } from 'node:crypto';

export function seeded(seed) {
  let draws = 0;
  const below = (limit) => createHash('sha1').update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  function shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(below(left.length), 1)[0]);
  }
  /** `number` of the items, each once before any comes again. */
  const dealt = (items, number) =>
    Array.from({ length: Math.ceil(number / items.length) }, () => shuffled(items))
      .flat()
      .slice(0, number);
  return { below, shuffled, dealt };
}
