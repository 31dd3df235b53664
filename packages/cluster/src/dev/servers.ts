// Postgres and Temporal on this machine, on loopback, with their data in one directory. For development only.

import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Env } from '../../../../src/models/providers.ts';
import { UsageError } from '../../../../src/util/errors.ts';
import { findProgram, statOf } from '../../../../src/util/paths.ts';
import { runProgram } from '../../../../src/workspace/process/run-program.ts';

const START_TIMEOUT_MS = 60_000;

export interface DevServer {
  start(): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export interface DevServers {
  postgres: DevServer;
  temporal: DevServer;
  /** The contents of a cluster.yaml for these servers. */
  settings: { postgres: { url: string; password: string }; temporal: { address: string } };
}

async function findFreePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return address.port;
}

/** Debian keeps the server off the PATH, in a directory for each version. */
function debianPostgresDirs(): string[] {
  try {
    const versions = readdirSync('/usr/lib/postgresql').sort().reverse();
    return versions.map((version) => `/usr/lib/postgresql/${version}/bin`);
  } catch {
    return [];
  }
}

function findServerPrograms(env: Env): { postgres: string; temporal: string } {
  const initdb = findProgram('initdb', { PATH: [env.PATH, ...debianPostgresDirs()].join(':') });
  const temporal = findProgram('temporal', env);
  if (initdb && temporal) return { postgres: dirname(realpathSync(initdb)), temporal };
  const lines = ['A development cluster needs these on the PATH:'];
  if (!initdb)
    lines.push(
      'Postgres: "apt install postgresql", "brew install postgresql", or "conda install -c conda-forge postgresql"',
    );
  if (!temporal)
    lines.push('Temporal\'s CLI: "conda install -c conda-forge temporalio-cli", or "brew install temporal"');
  throw new UsageError(lines.join('\n  '));
}

export async function createDevServers(folder: string, callerEnv: Env): Promise<DevServers> {
  const programs = findServerPrograms(callerEnv);
  const env = { PATH: callerEnv.PATH, HOME: folder, LC_ALL: 'C' };
  const dataDir = join(folder, 'postgres');
  const passwordFile = join(folder, 'password');
  // Postgres refuses to run as root. In a user namespace, root is mapped to an ordinary user, who owns root's files.
  const postgresCommand = (name: string, ...args: string[]): string[] => [
    ...(process.getuid?.() === 0 ? ['unshare', '--user', '--map-user=1000', '--map-group=1000'] : []),
    join(programs.postgres, name),
    ...args,
  ];
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!statOf(join(dataDir, 'PG_VERSION'))) {
    writeFileSync(passwordFile, randomBytes(18).toString('hex'), { mode: 0o600 });
    await runProgram(
      postgresCommand(
        'initdb',
        '-D',
        dataDir,
        '-U',
        'longrein',
        '-E',
        'UTF8',
        '-A',
        'scram-sha-256',
        `--pwfile=${passwordFile}`,
        '--no-sync',
      ),
      { env },
    );
  }

  function server(
    name: string,
    [program = '', ...args]: string[],
    probe: string[],
    stopSignal: NodeJS.Signals,
  ): DevServer {
    const log = join(folder, `${name}.log`);
    let child: ChildProcess | undefined;
    const isRunning = (): boolean => child?.exitCode === null && child.signalCode === null;
    const isReady = (): Promise<boolean> =>
      runProgram(probe, { env }).then(
        () => true,
        () => false,
      );
    return {
      async start() {
        const file = openSync(log, 'a');
        child = spawn(program, args, { env, cwd: folder, stdio: ['ignore', file, file], detached: true });
        closeSync(file);
        const deadline = performance.now() + START_TIMEOUT_MS;
        while (!(await isReady())) {
          if (!isRunning() || performance.now() > deadline) throw new UsageError(`${name} did not start. See ${log}.`);
          await sleep(100);
        }
      },
      async stop(signal = stopSignal) {
        if (child && isRunning() && child.kill(signal)) await once(child, 'exit');
      },
    };
  }

  const postgresPort = String(await findFreePort());
  const temporalPort = await findFreePort();
  return {
    postgres: server(
      'Postgres',
      postgresCommand('postgres', '-D', dataDir, '-h', '127.0.0.1', '-p', postgresPort, '-k', ''),
      [join(programs.postgres, 'pg_isready'), '-h', '127.0.0.1', '-p', postgresPort],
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
        String(temporalPort),
        '--db-filename',
        'temporal.db',
        '--log-level',
        'error',
      ],
      [
        programs.temporal,
        'operator',
        'namespace',
        'describe',
        '-n',
        'default',
        '--address',
        `127.0.0.1:${temporalPort}`,
      ],
      'SIGTERM',
    ),
    settings: {
      postgres: {
        url: `postgres://longrein@127.0.0.1:${postgresPort}/postgres`,
        password: readFileSync(passwordFile, 'utf8'),
      },
      temporal: { address: `127.0.0.1:${temporalPort}` },
    },
  };
}
