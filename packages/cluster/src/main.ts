// The package's entry: the commands that Longrein's CLI leaves to it.

import { mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { refuseChild } from '../../../src/core/children.ts';
import type { RunHeader } from '../../../src/core/journal.ts';
import type { ClusterHost, CreateClusterPlugin } from '../../../src/engine.ts';
import type { AppContext } from '../../../src/runtime/contracts.ts';
import { dataDirectory } from '../../../src/settings/folders.ts';
import { parseDuration } from '../../../src/util/duration.ts';
import { UsageError } from '../../../src/util/errors.ts';
import { removeFolder } from '../../../src/workspace/files/folders.ts';
import { withCluster } from './client/client.ts';
import { pullResult } from './client/pull-result.ts';
import { type Cluster, openCluster } from './cluster.ts';
import { readClusterConfig } from './config.ts';
import { createPostgresJournal } from './postgres/journal.ts';

declare const PACKAGE_VERSION: string;

const { env } = process;

function parseWholeNumber(flag: string, text: string, minimum: number): number {
  if (/^\d{1,4}$/.test(text) && Number(text) >= minimum) return Number(text);
  throw new UsageError(`${flag} is "${text}": expected a whole number from ${minimum} to 9999.`);
}

/** A client keeps its replicas of the runs' files in a temporary directory, until the process exits. */
async function connectAsClient(host: ClusterHost, file: string | undefined): Promise<Cluster> {
  const config = await readClusterConfig(host, file, env);
  const parent = join(dataDirectory(env), 'cluster');
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(parent, 'client-'));
  process.once('exit', () => removeFolder(folder));
  return openCluster(host, config, folder, env, false);
}

async function findClusterRun({ host }: Cluster, app: AppContext, name: string): Promise<RunHeader> {
  const header = await host.findRun(app, name);
  refuseChild(header, 'pulled or removed');
  if (!header.isRemote) throw new UsageError(`Run ${header.id} is on this machine, not on the cluster.`);
  return header;
}

const createPlugin: CreateClusterPlugin = (host) => ({
  version: PACKAGE_VERSION,

  connect: async (file, app) => withCluster(await connectAsClient(host, file), app),

  async worker(file, flags) {
    const slots = parseWholeNumber('--slots', flags.slots, 1);
    const drainMs = parseDuration(flags.drainTime);
    // A timer can wait no longer than 2 ** 31 ms. The negation also catches NaN.
    if (!(drainMs < 2 ** 31))
      throw new UsageError(`--drain-time is "${flags.drainTime}": expected a length of time such as 10m.`);
    const { runWorker } = await import('./worker/worker.ts');
    // Temporal's threads would keep the process alive.
    await runWorker(host, await readClusterConfig(host, file, env), env, { slots, drainMs }).finally(host.leaveSoon);
  },

  async dev(file, flags) {
    const sizes = {
      workers: parseWholeNumber('--workers', flags.workers, 0),
      slots: parseWholeNumber('--slots', flags.slots, 1),
    };
    const { runDevCluster } = await import('./dev/dev.ts');
    await runDevCluster(host, file, env, sizes);
  },

  async pull(file, name) {
    const cluster = await connectAsClient(host, file);
    const app = withCluster(cluster, host.createAppContext());
    const header = await findClusterRun(cluster, app, name);
    const task = await host.readRun(app, header, ({ state }) => state.task);
    for (const note of await pullResult(cluster, app, header, task)) host.say(note);
  },

  async remove(file, names) {
    const cluster = await connectAsClient(host, file);
    const app = withCluster(cluster, host.createAppContext());
    const headers = await Promise.all(names.map((name) => findClusterRun(cluster, app, name)));
    const removed = await createPostgresJournal(cluster).remove(headers, () => {});
    await createPostgresJournal(cluster).removeAbandonedUploads();
    for (const { id } of removed) host.say(`Run ${id} is deleted.`);
    const running = headers.find((header) => !removed.includes(header));
    if (running) throw new UsageError(`Run ${running.id} is at work. Cancel it first.`);
  },
});

export default createPlugin;
