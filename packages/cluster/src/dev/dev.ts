// `longrein cluster dev`: runs Postgres, Temporal and some workers until Ctrl-C. Their data is kept for the next time.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ClusterHost } from '../../../../src/engine.ts';
import type { Env } from '../../../../src/models/providers.ts';
import { UsageError } from '../../../../src/util/errors.ts';
import { pluralize } from '../../../../src/util/text.ts';
import { createDevServers } from './servers.ts';

const DRAIN_TIME = '20s';

export async function runDevCluster(
  host: ClusterHost,
  file: string,
  env: Env,
  { workers, slots }: { workers: number; slots: number },
): Promise<void> {
  const folder = dirname(file);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const unlock = host.tryLock(join(folder, 'lease'));
  if (!unlock) throw new UsageError('A development cluster is running already.');
  const stopped = Promise.race(
    ['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => new Promise((resolve) => process.on(signal, resolve))),
  );
  const { postgres, temporal, settings } = await createDevServers(folder, env);
  try {
    for (const server of [postgres, temporal]) await server.start();
    host.writeFileAtomic(file, JSON.stringify(settings, null, 2));
    const args = [process.argv[1] ?? '', 'worker', '--slots', String(slots), '--drain-time', DRAIN_TIME];
    const children = Array.from({ length: workers }, () =>
      spawn(process.execPath, args, {
        env: { ...env, LONGREIN_CLUSTER: file },
        stdio: ['ignore', 2, 2],
        detached: true,
      }),
    );
    const exits = children.map((child) => once(child, 'exit'));
    host.say(
      `The cluster is up, with ${pluralize(workers, 'worker')}. In another terminal:\n  longrein run "…" --cluster`,
    );
    await stopped;
    for (const child of children) child.kill('SIGTERM');
    await Promise.all(exits);
  } finally {
    rmSync(file, { force: true });
    await Promise.all([temporal.stop(), postgres.stop()]);
    unlock();
  }
}
