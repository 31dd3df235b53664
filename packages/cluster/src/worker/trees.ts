// Which runs use a worker's copy of each tree, and when a copy is thrown away.
//
// A run that loses its lease may have left changes that were never committed. So then every run of its tree leaves this
// worker, and the next one begins with a fresh copy.

import { relative } from 'node:path';
import { rootOf } from '../../../../src/core/children.ts';
import type { RunHeader } from '../../../../src/core/journal.ts';
import { isInside } from '../../../../src/util/paths.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import type { Cluster } from '../cluster.ts';
import type { Orders } from '../hand-over.ts';
import type { Lease } from '../postgres/lease.ts';
import { isOutput } from '../sync/replica.ts';

/** A run that has paused for an approval finds its ignored files again within this time. */
const KEPT_MS = 3_600_000;

export interface Tenant {
  lease: Lease;
  roots: string[];
  /** Makes it leave at once, and write nothing more. */
  evict(): void;
}

export interface Tenancy {
  /** Whether the run's last turn was in this very copy. */
  wasHere: boolean;
  /** Of all who use the copy. */
  leases(): Lease[];
  spoil(): void;
  leave(): Promise<void>;
}

interface Copy {
  tenants: Set<Tenant>;
  past: Set<string>;
  /** Settles when a spoilt copy has gone. */
  clearing?: { done: Promise<void>; finish(): void };
  timer?: NodeJS.Timeout;
}

export type Trees = (tenant: Tenant) => Promise<Tenancy>;

export function createTrees(cluster: Cluster): Trees {
  const copies = new Map<string, Copy>();
  function discard(tree: string): void {
    const copy = copies.get(tree);
    copies.delete(tree);
    cluster.forget(tree);
    try {
      removeFolder(cluster.placesOf(tree).folder);
    } finally {
      copy?.clearing?.finish();
    }
  }

  return async (tenant) => {
    const { id } = tenant.lease;
    const tree = rootOf(id);
    while (copies.get(tree)?.clearing) await copies.get(tree)?.clearing?.done;
    const copy: Copy = copies.get(tree) ?? { tenants: new Set(), past: new Set() };
    copies.set(tree, copy);
    clearTimeout(copy.timer);
    copy.tenants.add(tenant);
    const isUnused = (root: string): boolean =>
      ![...copy.tenants].some(({ roots }) => roots.some((other) => isInside(root, other) || isInside(other, root)));

    return {
      wasHere: copy.past.has(id),
      leases: () => [...copy.tenants].map(({ lease }) => lease),
      spoil() {
        if (copy.clearing || copies.get(tree) !== copy) return;
        let finish = (): void => {};
        const done = new Promise<void>((resolve) => {
          finish = resolve;
        });
        copy.clearing = { done, finish };
        for (const each of copy.tenants) each.evict();
        clearTimeout(copy.timer);
        if (!copy.tenants.size) discard(tree);
      },
      async leave() {
        copy.tenants.delete(tenant);
        copy.past.add(id);
        // Nobody here would hear that these have been deleted.
        const passing = tenant.roots.filter((root) => /(?:^|\/)annex\b/.test(root) && !isOutput(root));
        for (const root of copy.clearing ? [] : passing) await cluster.replicaOf(tree).drop(root, () => isUnused(root));
        if (copy.tenants.size || copies.get(tree) !== copy) return;
        clearTimeout(copy.timer);
        if (copy.clearing) discard(tree);
        else copy.timer = setTimeout(discard, KEPT_MS, tree).unref();
      },
    };
  };
}

/** The parts of its tree's folder that a run may read or write, none inside another. */
export function rootsOf(
  header: RunHeader,
  { around, trial }: Orders,
  folders: { tree: string; run: string },
): string[] {
  const paths = [
    header.folder,
    `${folders.run}/annex`,
    `${folders.run}/outputs`,
    ...(around?.shown ?? []),
    ...(around?.mounts?.map(({ path }) => path) ?? []),
    ...(trial ? [trial.apart.home] : []),
    ...(around ? [] : [`${folders.tree}/carried`]),
  ];
  const roots = paths
    .filter((path) => isInside(folders.tree, path))
    // A run may work in a subfolder, and needs the whole of its repository or worktree.
    .map((path) => relative(folders.tree, path).replace(/^(work|(?:.*?\/)?annex\/[^./][^/]*)\/.*/, '$1'));
  return [...new Set(roots)].filter((root) => !roots.some((other) => other !== root && isInside(other, root)));
}
