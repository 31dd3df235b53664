// Postgres and Temporal on this machine, on loopback, with their data in one folder. For development only.

import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, realpathSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { namesIn, readText, writeWhole } from '../../../../src/formats/user-files.ts';
import type { Env } from '../../../../src/models/providers.ts';
import { UsageError } from '../../../../src/util/errors.ts';
import { findProgram, statOf } from '../../../../src/util/paths.ts';
import { runProgram } from '../../../../src/workspace/process/run-program.ts';

const START_MS = 60_000;

export interface Server {
  start(): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export interface Servers {
  postgres: Server;
  temporal: Server;
  /** For a cluster.yaml. */
  settings: { postgres: { url: string; password: string }; temporal: { address: string } };
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function programsIn(env: Env): { postgres: string; temporal: string } {
  // Debian keeps the server off the PATH.
  const debian = namesIn('/usr/lib/postgresql')
    .map((version) => `/usr/lib/postgresql/${version}/bin`)
    .reverse();
  const initdb = findProgram('initdb', { PATH: [env.PATH, ...debian].join(':') });
  const temporal = findProgram('temporal', env);
  if (initdb && temporal) return { postgres: dirname(realpathSync(initdb)), temporal };
  const advice = [
    !initdb &&
      'Postgres: "apt install postgresql", "brew install postgresql", or "conda install -c conda-forge postgresql"',
    !temporal && 'Temporal\'s CLI: "conda install -c conda-forge temporalio-cli", or "brew install temporal"',
  ];
  throw new UsageError(['A development cluster needs these on the PATH:', ...advice.filter(Boolean)].join('\n  '));
}

export async function serversIn(folder: string, given: Env): Promise<Servers> {
  const programs = programsIn(given);
  const env = { PATH: given.PATH, HOME: folder, LC_ALL: 'C' };
  const [data, secret] = [join(folder, 'postgres'), join(folder, 'password')];
  // Postgres refuses to be root. In a namespace of its own it is someone else, who owns what root does.
  const ofPostgres = (name: string, ...args: string[]): string[] => [
    ...(process.getuid?.() === 0 ? ['unshare', '--user', '--map-user=1000', '--map-group=1000'] : []),
    join(programs.postgres, name),
    ...args,
  ];
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!statOf(join(data, 'PG_VERSION'))) {
    writeWhole(secret, randomBytes(18).toString('hex'));
    await runProgram(
      ofPostgres(
        'initdb',
        '-D',
        data,
        '-U',
        'longrein',
        '-E',
        'UTF8',
        '-A',
        'scram-sha-256',
        `--pwfile=${secret}`,
        '--no-sync',
      ),
      { env },
    );
  }

  function server(name: string, [program = '', ...args]: string[], probe: string[], polite: NodeJS.Signals): Server {
    const log = join(folder, `${name}.log`);
    let child: ChildProcess | undefined;
    const isRunning = (): boolean => child?.exitCode === null && child.signalCode === null;
    return {
      async start() {
        const file = openSync(log, 'a');
        child = spawn(program, args, { env, cwd: folder, stdio: ['ignore', file, file], detached: true });
        closeSync(file);
        for (
          const since = performance.now();
          !(await runProgram(probe, { env }).then(
            () => true,
            () => false,
          ));
          await sleep(100)
        )
          if (!isRunning() || performance.now() - since > START_MS)
            throw new UsageError(`${name} did not start. See ${log}.`);
      },
      async stop(signal = polite) {
        if (child && isRunning() && child.kill(signal)) await once(child, 'exit');
      },
    };
  }

  const [port, address] = [String(await freePort()), await freePort()];
  return {
    postgres: server(
      'Postgres',
      ofPostgres('postgres', '-D', data, '-h', '127.0.0.1', '-p', port, '-k', ''),
      [join(programs.postgres, 'pg_isready'), '-h', '127.0.0.1', '-p', port],
      'SIGINT',
    ),
    temporal: server(
      'Temporal',
      [
        programs.temporal,
        'server',
        'start-dev',
        '--headless',
        '--ip',
        '127.0.0.1',
        '--port',
        String(address),
        '--db-filename',
        'temporal.db',
        '--log-level',
        'error',
      ],
      [programs.temporal, 'operator', 'namespace', 'describe', '-n', 'default', '--address', `127.0.0.1:${address}`],
      'SIGTERM',
    ),
    settings: {
      postgres: { url: `postgres://longrein@127.0.0.1:${port}/postgres`, password: readText(secret) },
      temporal: { address: `127.0.0.1:${address}` },
    },
  };
}
