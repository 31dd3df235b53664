// Real Postgres and Temporal. As the tests' global set-up, it starts the pair that they share.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDevServers } from '../src/dev/servers.ts';

export async function startServers() {
  const folder = mkdtempSync(join(tmpdir(), 'longrein-servers-'));
  const servers = await createDevServers(folder, process.env);
  async function stop() {
    await Promise.all([servers.temporal.stop('SIGKILL'), servers.postgres.stop('SIGQUIT')]);
    rmSync(folder, { recursive: true, force: true });
  }
  try {
    await Promise.all([servers.postgres.start(), servers.temporal.start()]);
  } catch (error) {
    await stop();
    throw error;
  }
  return { ...servers, folder, stop };
}

export async function setup(project) {
  const { folder, settings, stop } = await startServers();
  project.provide('servers', { folder, settings });
  return stop;
}
