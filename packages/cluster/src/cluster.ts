// One process's connections to a cluster, and its copies of the trees' files.

import { mkdirSync, realpathSync } from 'node:fs';
import { rootOf } from '../../../src/core/children.ts';
import type { ClusterHost } from '../../../src/engine.ts';
import type { Env } from '../../../src/models/providers.ts';
import { UsageError } from '../../../src/util/errors.ts';
import type { Config } from './config.ts';
import { type Places, placesIn } from './places.ts';
import { connect, type Postgres } from './postgres/connection.ts';
import { migrate } from './postgres/schema.ts';
import { createWatch, type Watch } from './postgres/watch.ts';
import { type Contents, contentsIn } from './sync/contents.ts';
import { createReplica, type Replica } from './sync/replica.ts';
import type { Scheduler } from './temporal/scheduler.ts';

/** How long an outage of either server is waited out. */
export const PATIENCE_MS = 300_000;

export interface Cluster {
  /** The running Longrein. */
  host: ClusterHost;
  config: Config;
  /** The folder for the copies. */
  home: string;
  postgres: Postgres;
  contents: Contents;
  watch: Watch;
  /** Loaded on first use. */
  scheduler(): Promise<Scheduler>;
  /** Of the tree that the run is in. */
  placesOf(run: string): Places;
  replicaOf(run: string): Replica;
  forget(tree: string): void;
}

export async function openCluster(
  host: ClusterHost,
  config: Config,
  folder: string,
  env: Env,
  isWorker: boolean,
): Promise<Cluster> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const home = realpathSync(folder);
  if (isWorker && JSON.stringify(home) !== `"${home}"`)
    throw new UsageError(`A worker cannot work in ${home}. Set LONGREIN_HOME to a path with no quotes or backslashes.`);
  // A server that was never there is more likely a mistake than an outage.
  let patienceMs = 0;
  const postgres = connect(config, () => patienceMs);
  await migrate(postgres);
  patienceMs = PATIENCE_MS;

  const replicas = new Map<string, Replica>();
  let scheduler: Promise<Scheduler> | undefined;
  const cluster: Cluster = {
    host,
    config,
    home,
    postgres,
    contents: contentsIn(postgres, config.s3, host.fetchFor(env)),
    watch: createWatch(postgres),
    scheduler() {
      scheduler ??= import('./temporal/scheduler.ts').then(({ openScheduler }) => openScheduler(config));
      return scheduler;
    },
    placesOf: (run) => placesIn(home, rootOf(run), isWorker),
    replicaOf(run) {
      const replica = replicas.get(rootOf(run)) ?? createReplica(cluster, rootOf(run));
      replicas.set(rootOf(run), replica);
      return replica;
    },
    forget(tree) {
      replicas.delete(tree);
      cluster.contents.forget(tree);
    },
  };
  return cluster;
}
