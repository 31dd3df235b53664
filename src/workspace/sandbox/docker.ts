// The Docker sandbox. The container sees its image and the mounts, each at its host path, and nothing else of the host.

import { execFile, spawn } from 'node:child_process';
import { availableParallelism, totalmem } from 'node:os';
import { isInside, statOf } from '../../util/paths.ts';
import { UNATTENDED_ENV } from '../process/launcher.ts';
import { type SandboxSpec, trustedEnv } from './spec.ts';
import { type SandboxBackend, supervisorArguments } from './supervisor.ts';

const CLIENT_TIMEOUT_MS = 10_000;

export interface ContainerOptions {
  image: string;
  network: string;
  /** The names of the environment variables to pass into the container. */
  passEnv: string[];
  /** The host directories that the container gets. A mount outside all of them is left out. */
  shared: string[];
}

/** The value of --mount is parsed as CSV. */
const csvQuote = (field: string): string => `"${field.replaceAll('"', '""')}"`;
const bindArguments = (source: string, target: string, ...options: string[]): string[] => [
  '--mount',
  ['type=bind', csvQuote(`source=${source}`), csvQuote(`target=${target}`), ...options].join(','),
];

function dockerArguments(
  spec: SandboxSpec,
  { image, network, passEnv, shared }: ContainerOptions,
  { name, user }: { name: string; user: string },
): string[] {
  const { limits, cpu, tmp, caches } = spec;
  const mounts = spec.mounts.filter(({ path }) => statOf(path) && shared.some((folder) => isInside(folder, path)));
  const sourceOf = (path: string): string => spec.substitutes?.find((each) => each.path === path)?.source ?? path;
  const env = { ...UNATTENDED_ENV, HOME: caches, TMPDIR: '/tmp' };
  return [
    [
      'run',
      '--interactive',
      '--rm',
      '--name',
      name,
      '--network',
      network,
      '--cap-drop',
      'ALL',
      '--security-opt',
      'no-new-privileges',
    ],
    [
      '--user',
      user,
      '--memory',
      `${limits.memoryBytes ?? Math.floor(totalmem() * 0.75)}`,
      '--pids-limit',
      `${limits.processes}`,
    ],
    // Docker refuses a CPU limit above what the machine has.
    cpu ? ['--cpus', `${Math.min(cpu, availableParallelism())}`] : [],
    bindArguments(tmp, '/tmp'),
    ...mounts.map(({ path, access }) => {
      if (access !== 'hidden') return bindArguments(sourceOf(path), path, ...(access === 'ro' ? ['readonly'] : []));
      return statOf(path)?.isDirectory()
        ? ['--mount', `type=tmpfs,${csvQuote(`target=${path}`)}`]
        : bindArguments('/dev/null', path, 'readonly');
    }),
    ...spec.aliases.map(({ path, at, access }) =>
      bindArguments(sourceOf(path), at, ...(access === 'ro' ? ['readonly'] : [])),
    ),
    ...[...Object.entries(env).map((pair) => pair.join('=')), ...passEnv].map((variable) => ['--env', variable]),
    ['--entrypoint', 'bash', image, ...supervisorArguments(limits)],
  ].flat();
}

export function createDockerBackend(spec: SandboxSpec, container: ContainerOptions): SandboxBackend {
  const name = `longrein-${spec.run}`;
  /** Resolves to the output, also on a failure. If the engine is not there, `docker run` says so. */
  const docker = (...args: string[]): Promise<string> =>
    new Promise((resolve) =>
      execFile('docker', args, { env: trustedEnv(spec), timeout: CLIENT_TIMEOUT_MS }, (_, stdout) => resolve(stdout)),
    );
  async function removeContainer(): Promise<void> {
    await docker('rm', '--force', name);
  }
  /** A rootless engine maps the container's root to the user, and any other id to one that cannot write the mounts. */
  async function findUser(): Promise<string> {
    const securityOptions = await docker('info', '--format', '{{json .SecurityOptions}}');
    return securityOptions.includes('"name=rootless"') ? '0:0' : `${process.getuid?.()}:${process.getgid?.()}`;
  }
  return {
    name: 'Docker',
    async spawn() {
      // A crash may have left a container of this name behind.
      const [user] = await Promise.all([findUser(), removeContainer()]);
      return {
        child: spawn('docker', dockerArguments(spec, container, { name, user }), {
          env: trustedEnv(spec),
          detached: true,
        }),
      };
    },
    close: removeContainer,
  };
}
