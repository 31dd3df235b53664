// What all the runs on one worker share.

import type { Engine } from '../../../../src/engine.ts';
import type { Env } from '../../../../src/models/providers.ts';
import type { RunSettings } from '../../../../src/settings/settings.ts';
import type { Cluster } from '../cluster.ts';
import type { ReplicaPool } from './replica-pool.ts';

export interface WorkerContext {
  cluster: Cluster;
  useReplica: ReplicaPool;
  /** Longrein's data directory. */
  home: string;
  /** The environment, with the providers' keys and without the cluster's credentials. */
  env: Env;
  hasSandbox: boolean;
  /** Fires when the worker is told to stop. Each run then finishes its step. */
  draining: AbortSignal;
  /** Fires when the worker can wait no longer for those steps. */
  closing: AbortSignal;
  /** The models for a tree's settings. */
  models(settings: RunSettings): ReturnType<Engine['createModelOpener']>;
  log(text: string): void;
}
