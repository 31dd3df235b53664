// Loading the package `longrein-cluster`, which is installed separately, for the commands that need it.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { ClusterPlugin, CreateClusterPlugin } from '../engine.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { configDirectory, dataDirectory } from '../settings/folders.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { version } from '../util/version.ts';
import { exitSoon, printStderr } from './output.ts';

/** The configuration that `cluster dev` writes. The file exists only while that command runs. */
export const devClusterFile = (): string => join(dataDirectory(process.env), 'cluster', 'dev', 'cluster.yaml');

export const findClusterFile = (): string | undefined =>
  process.env.LONGREIN_CLUSTER || [devClusterFile(), join(configDirectory(process.env), 'cluster.yaml')].find(statOf);

function findPackage(): string {
  try {
    return createRequire(import.meta.url).resolve('longrein-cluster');
  } catch {
    const inClone = fileURLToPath(new URL('../../packages/cluster/dist/main.js', import.meta.url));
    if (statOf(inClone)) return inClone;
    throw new UsageError(
      'This needs the package longrein-cluster. Install it beside Longrein; in a clone, run: npm run build:cluster',
    );
  }
}

export async function loadCluster(): Promise<ClusterPlugin> {
  const loaded: { default: CreateClusterPlugin | object } = await import(pathToFileURL(findPackage()).href);
  const { engine } = await import('../engine.ts');
  const terminal = { say: printStderr, leaveSoon: exitSoon, leaveNow: () => process.exit(130) };
  const plugin = typeof loaded.default === 'function' ? loaded.default({ ...engine, ...terminal }) : undefined;
  if (plugin?.version === version) return plugin;
  throw new UsageError(
    `longrein-cluster is ${plugin?.version ?? 'of another build'}, and Longrein ${version}. Install the same version of both.`,
  );
}

export async function withCluster(app: AppContext): Promise<AppContext> {
  return (await loadCluster()).connect(findClusterFile(), app);
}

/** A cluster that cannot be reached must not keep anyone from their local runs. */
export async function withClusterIfReachable(app: AppContext): Promise<AppContext> {
  if (!findClusterFile()) return app;
  return withCluster(app).catch((error) => {
    printStderr(`Only local runs are known. ${messageOf(error)}`);
    return app;
  });
}
