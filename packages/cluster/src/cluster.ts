// One process's connections to a cluster, and its replicas of the runs' files.
//
// A tree is a top-level run with all the runs below it. It has the top run's id, and one directory of files.

import { mkdirSync, realpathSync } from 'node:fs';
import { rootOf } from '../../../src/core/children.ts';
import type { ClusterHost } from '../../../src/engine.ts';
import type { Env } from '../../../src/models/providers.ts';
import { UsageError } from '../../../src/util/errors.ts';
import { type ClusterConfig, MAX_OUTAGE_MS } from './config.ts';
import { connectPostgres, type Postgres } from './postgres/connection.ts';
import { migrate } from './postgres/schema.ts';
import { createRunWatcher, type RunWatcher } from './postgres/watch.ts';
import { type ContentStore, createContentStore } from './sync/contents.ts';
import { createReplica, type Replica } from './sync/replica.ts';
import type { Scheduler } from './temporal/scheduler.ts';
import { createTreePaths, type TreePaths } from './tree-paths.ts';

export interface Cluster {
  /** The running Longrein. */
  host: ClusterHost;
  config: ClusterConfig;
  /** The directory that holds this process's replicas. */
  home: string;
  postgres: Postgres;
  contents: ContentStore;
  watch: RunWatcher;
  /** Temporal's client is large, so it is loaded on first use. */
  scheduler(): Promise<Scheduler>;
  /** The paths of the tree that the run belongs to. */
  pathsOf(run: string): TreePaths;
  replicaOf(run: string): Replica;
  /** Drop what this process remembers about the tree's files, for when its replica is deleted. */
  forget(tree: string): void;
}

export async function openCluster(
  host: ClusterHost,
  config: ClusterConfig,
  folder: string,
  env: Env,
  isWorker: boolean,
): Promise<Cluster> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const home = realpathSync(folder);
  // Paths are replaced inside JSON text, so this one must need no escaping.
  if (isWorker && JSON.stringify(home) !== `"${home}"`)
    throw new UsageError(`A worker cannot work in ${home}. Set LONGREIN_HOME to a path with no quotes or backslashes.`);
  // The first connection is not retried: a failure then is more likely a wrong address than an outage.
  let maxOutageMs = 0;
  const postgres = connectPostgres(config, () => maxOutageMs);
  await migrate(postgres);
  maxOutageMs = MAX_OUTAGE_MS;

  const replicas = new Map<string, Replica>();
  let scheduler: Promise<Scheduler> | undefined;
  const cluster: Cluster = {
    host,
    config,
    home,
    postgres,
    contents: createContentStore(postgres, config.s3, host.createFetch(env)),
    watch: createRunWatcher(postgres),
    scheduler() {
      scheduler ??= import('./temporal/scheduler.ts').then(({ openScheduler }) => openScheduler(config));
      return scheduler;
    },
    pathsOf: (run) => createTreePaths(home, rootOf(run), isWorker),
    replicaOf(run) {
      const tree = rootOf(run);
      const replica = replicas.get(tree) ?? createReplica(postgres, cluster.contents, cluster.pathsOf(tree), tree);
      replicas.set(tree, replica);
      return replica;
    },
    forget(tree) {
      replicas.delete(tree);
      cluster.contents.forget(tree);
    },
  };
  return cluster;
}
