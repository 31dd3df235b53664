// Which runs use a worker's replica of each tree, and when a replica is deleted.
//
// A run that loses its lease may have left changes that were never committed. The replica is then invalidated: every
// run of its tree leaves this worker, and the next one begins with a fresh replica.

import { relative } from 'node:path';
import { rootOf } from '../../../../src/core/children.ts';
import type { RunHeader } from '../../../../src/core/journal.ts';
import { isInside } from '../../../../src/util/paths.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import type { Cluster } from '../cluster.ts';
import type { JobSpec } from '../hand-over.ts';
import type { Lease } from '../postgres/lease.ts';
import { isOutput } from '../sync/replica.ts';

/** An unused replica is kept this long, so that a run that has paused for an approval finds its ignored files again. */
const KEEP_UNUSED_MS = 3_600_000;

export interface ReplicaUser {
  lease: Lease;
  roots: string[];
  /** Make the run leave this worker at once, and write nothing more. */
  evict(): void;
}

export interface ReplicaHandle {
  /** Whether the run's last turn used this same replica. */
  wasHere: boolean;
  /** The leases of all the runs that use the replica. */
  leases(): Lease[];
  /** Evict all those runs. The replica is deleted once the last has left. */
  invalidate(): void;
  leave(): Promise<void>;
}

interface PooledReplica {
  users: Set<ReplicaUser>;
  /** The ids of the runs that have used it. */
  pastRuns: Set<string>;
  /** Present once it is invalidated. `done` settles when it has been deleted. */
  deletion?: { done: Promise<void>; finish(): void };
  timer?: NodeJS.Timeout;
}

export type ReplicaPool = (user: ReplicaUser) => Promise<ReplicaHandle>;

export function createReplicaPool(cluster: Cluster): ReplicaPool {
  const replicas = new Map<string, PooledReplica>();
  function discard(tree: string): void {
    const replica = replicas.get(tree);
    replicas.delete(tree);
    cluster.forget(tree);
    try {
      removeFolder(cluster.pathsOf(tree).folder);
    } finally {
      replica?.deletion?.finish();
    }
  }

  return async (user) => {
    const { id } = user.lease;
    const tree = rootOf(id);
    while (replicas.get(tree)?.deletion) await replicas.get(tree)?.deletion?.done;
    const replica: PooledReplica = replicas.get(tree) ?? { users: new Set(), pastRuns: new Set() };
    replicas.set(tree, replica);
    clearTimeout(replica.timer);
    replica.users.add(user);
    const isUnused = (root: string): boolean =>
      ![...replica.users].some(({ roots }) => roots.some((other) => isInside(root, other) || isInside(other, root)));

    return {
      wasHere: replica.pastRuns.has(id),
      leases: () => [...replica.users].map(({ lease }) => lease),
      invalidate() {
        if (replica.deletion || replicas.get(tree) !== replica) return;
        let finish = (): void => {};
        const done = new Promise<void>((resolve) => {
          finish = resolve;
        });
        replica.deletion = { done, finish };
        for (const each of replica.users) each.evict();
        clearTimeout(replica.timer);
        if (!replica.users.size) discard(tree);
      },
      async leave() {
        replica.users.delete(user);
        replica.pastRuns.add(id);
        // Worktrees and trials' directories are dropped now, since this worker would not learn that another has deleted
        // them.
        const temporaryRoots = user.roots.filter((root) => /(?:^|\/)annex\b/.test(root) && !isOutput(root));
        if (!replica.deletion) {
          for (const root of temporaryRoots) await cluster.replicaOf(tree).drop(root, () => isUnused(root));
        }
        if (replica.users.size || replicas.get(tree) !== replica) return;
        clearTimeout(replica.timer);
        if (replica.deletion) discard(tree);
        else replica.timer = setTimeout(discard, KEEP_UNUSED_MS, tree).unref();
      },
    };
  };
}

/** The parts of its tree's directory that a run may read or write. None of them is inside another. */
export function syncRootsOf(
  header: RunHeader,
  { around, trial }: JobSpec,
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
    // A run may work in a subdirectory, and needs the whole of its repository or worktree.
    .map((path) => relative(folders.tree, path).replace(/^(work|(?:.*?\/)?annex\/[^./][^/]*)\/.*/, '$1'));
  return [...new Set(roots)].filter((root) => !roots.some((other) => other !== root && isInside(other, root)));
}
