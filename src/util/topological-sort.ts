// Topological sort: orders names so that each comes after its dependencies.

type Dependencies = ReadonlyMap<string, readonly string[]>;

/**
 * Dependencies on unknown names are ignored. If a cycle prevents a complete order, `cycle` lists the first one found,
 * with its first name repeated at the end.
 */
export function topologicalSort(dependencies: Dependencies): { order: string[]; cycle?: string[] } {
  const unmet = new Map<string, Set<string>>();
  const dependents = new Map<string, string[]>();
  for (const name of dependencies.keys()) dependents.set(name, []);
  for (const [name, needs] of dependencies) {
    const known = new Set(needs.filter((need) => dependencies.has(need)));
    unmet.set(name, known);
    for (const need of known) dependents.get(need)?.push(name);
  }

  // The loop also visits the names that it appends.
  const order = [...unmet.keys()].filter((name) => unmet.get(name)?.size === 0);
  for (const name of order) {
    unmet.delete(name);
    for (const dependent of dependents.get(name) ?? []) {
      const needs = unmet.get(dependent);
      needs?.delete(name);
      if (needs?.size === 0) order.push(dependent);
    }
  }
  return unmet.size ? { order, cycle: findCycle(unmet) } : { order };
}

/** Every name in `unmet` waits for another, so following the first dependency of each must lead to a repeat. */
function findCycle(unmet: Map<string, Set<string>>): string[] {
  const visited = new Set<string>();
  let [name = ''] = unmet.keys();
  while (!visited.has(name)) {
    visited.add(name);
    [name = ''] = unmet.get(name) ?? [];
  }
  const path = [...visited];
  return [...path.slice(path.indexOf(name)), name].reverse();
}
