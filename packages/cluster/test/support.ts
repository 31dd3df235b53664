// A database for each file of tests, and for each test a queue, a project and workers of its own.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { beforeAll, inject, onTestFailed } from 'vitest';
import { project, USUAL_PERMISSION } from '../../../test/support/project.ts';

async function query({ url, password }, text, values = []) {
  const client = new pg.Client(url.replace('@', `:${password}@`));
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** The servers that all files share, with a database of this file's own. */
export function useServers() {
  const { folder, settings } = inject('servers');
  const database = `test_${randomUUID().replaceAll('-', '')}`;
  const postgres = { ...settings.postgres, url: settings.postgres.url.replace(/\w+$/, database) };
  beforeAll(async () => {
    await query(settings.postgres, `CREATE DATABASE ${database}`);
  });
  return { folder, settings: { ...settings, postgres }, query: (text, ...values) => query(postgres, text, values) };
}

/** Machines are slow when servers and workers share them. */
export async function eventually(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    if (tries > 2000) throw new Error(`It never came true: ${holds}`);
    await sleep(50);
  }
}

export function onCluster(servers, files = {}, { permission = USUAL_PERMISSION, ...more } = {}) {
  const work = project(files, permission);
  const { postgres, temporal } = servers.settings;
  const settings = { postgres, temporal: { ...temporal, queue: randomUUID() }, takeover: '4s', ...more };
  work.write('../.config/longrein/cluster.yaml', JSON.stringify(settings));
  let machines = 0;
  function spawnCli(args, options) {
    const started = work.spawnCli(args, options);
    onTestFailed(() => console.log(`longrein ${args[0]}:\n${started.seen.stderr}`));
    return started;
  }

  /** Each has a data folder of its own, as on another machine. */
  async function worker({ slots = 4, env = {} } = {}) {
    const home = join(work.base, `machine-${++machines}`);
    const started = spawnCli(['worker', '--slots', String(slots)], {
      env: { LONGREIN_HOME: home, ...env },
      cwd: work.base,
    });
    await eventually(() => started.seen.stderr.includes('Ready') || started.child.exitCode !== null);
    if (started.child.exitCode !== null) throw new Error(started.seen.stderr);
    return { ...started, home, name: `machine-${machines}` };
  }
  const report = async (run = 'last') => JSON.parse((await work.cli('show', run, '--json')).stdout);
  return { ...work, spawnCli, cli: (...args) => spawnCli(args).ended, settings, worker, report };
}
