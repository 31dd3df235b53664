// Putting things in an order in which each comes after those that it needs.

/** `cycle` is the first that stands in the way, with its first name again at the end. Unknown names are ignored. */
export function ordered(needs: ReadonlyMap<string, readonly string[]>): { order: string[]; cycle?: string[] } {
  const left = new Map([...needs].map(([name, all]) => [name, new Set(all.filter((each) => needs.has(each)))]));
  const neededBy = new Map([...needs.keys()].map((name): [string, string[]] => [name, []]));
  for (const [name, all] of left) for (const each of all) neededBy.get(each)?.push(name);

  const order = [...left].flatMap(([name, all]) => (all.size ? [] : [name]));
  for (const name of order) {
    left.delete(name);
    for (const next of neededBy.get(name) ?? []) {
      left.get(next)?.delete(name);
      if (!left.get(next)?.size) order.push(next);
    }
  }

  const walked = new Set<string>();
  for (let [name] = left.keys(); name !== undefined; [name] = left.get(name) ?? []) {
    if (walked.has(name)) return { order, cycle: [...[...walked].slice([...walked].indexOf(name)), name].reverse() };
    walked.add(name);
  }
  return { order };
}
