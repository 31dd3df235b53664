// Loading the package `longrein-cluster`, which is installed separately, for the commands that need it.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { AppContext } from '../runtime/contracts.ts';
import { configOf, homeOf } from '../settings/settings.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { version } from '../util/version.ts';
import { say } from './output.ts';

/** `file` has the cluster's settings. */
export interface ClusterCommands {
  version: string;
  /** Returns `app` with the cluster's runs and its runner. */
  connect(file: string | undefined, app: AppContext): Promise<AppContext>;
  worker(file: string | undefined, flags: { slots: string; drainTime: string }): Promise<void>;
  dev(file: string, flags: { workers: string; slots: string }): Promise<void>;
  pull(app: AppContext, run: string): Promise<void>;
  remove(app: AppContext, runs: string[]): Promise<void>;
}

/** It is there while `cluster dev` runs. */
export const devFile = (): string => join(homeOf(process.env), 'cluster', 'dev', 'cluster.yaml');

export const clusterFile = (): string | undefined =>
  process.env.LONGREIN_CLUSTER || [devFile(), join(configOf(process.env), 'cluster.yaml')].find(statOf);

function entryOf(): string {
  const inClone = fileURLToPath(new URL('../../packages/cluster/dist/main.js', import.meta.url));
  try {
    return statOf(inClone) ? inClone : createRequire(import.meta.url).resolve('longrein-cluster');
  } catch {
    throw new UsageError(
      'This needs the package longrein-cluster. Install it beside Longrein; in a clone, run: npm run build:cluster',
    );
  }
}

/** It gets this very process's modules, so that there is one of each class and registry. */
export async function loadCluster(): Promise<ClusterCommands> {
  const entry = pathToFileURL(entryOf()).href;
  Object.assign(globalThis, { [Symbol.for('longrein.kit')]: await import('./cluster-kit.ts') });
  const commands: ClusterCommands = (await import(entry)).default;
  if (commands.version === version) return commands;
  throw new UsageError(
    `longrein-cluster is ${commands.version}, and Longrein ${version}. Install the same version of both.`,
  );
}

export async function withCluster(app: AppContext): Promise<AppContext> {
  return (await loadCluster()).connect(clusterFile(), app);
}

/** A cluster that cannot be reached must not keep anyone from their local runs. */
export async function withClusterIfReachable(app: AppContext): Promise<AppContext> {
  if (!clusterFile()) return app;
  return withCluster(app).catch((error) => {
    say(`Only local runs are known. ${messageOf(error)}`);
    return app;
  });
}
