// The sandbox as a container. It sees the image and the mounts, each at its own path, and nothing else of this machine.
import { execFile, spawn } from 'node:child_process';
import { availableParallelism, totalmem } from 'node:os';
import { isInside, statOf } from '../../util/paths.ts';
import { UNATTENDED } from '../process/launcher.ts';
import { type SandboxSpec, trustedEnv } from './spec.ts';
import { type Backend, keeperArguments } from './supervisor.ts';

const REMOVE_MS = 10_000;

export interface Container {
  image: string;
  network: string;
  /** The variables to pass in, by name. */
  passEnv: string[];
  /** What is only on the list of mounts to be kept from writing is left out unless something wider would bring it in. */
  shared: string[];
}

const quoted = (field: string): string => `"${field.replaceAll('"', '""')}"`;
const bind = (source: string, target: string, ...more: string[]): string[] => [
  '--mount',
  ['type=bind', quoted(`source=${source}`), quoted(`target=${target}`), ...more].join(','),
];

function dockerArguments(box: SandboxSpec, { image, network, passEnv, shared }: Container, name: string): string[] {
  const { limits, cpu, tmp, caches } = box;
  const mounts = box.mounts.filter(({ path }) => statOf(path) && shared.some((folder) => isInside(folder, path)));
  const sourceOf = (path: string): string => box.substitutes?.find((each) => each.path === path)?.source ?? path;
  const env = { ...UNATTENDED, HOME: caches, TMPDIR: '/tmp' };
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
      `${process.getuid?.()}:${process.getgid?.()}`,
      '--memory',
      `${limits.memoryBytes ?? Math.floor(totalmem() * 0.75)}`,
      '--pids-limit',
      `${limits.processes}`,
    ],
    // Docker refuses more than the machine has.
    cpu ? ['--cpus', `${Math.min(cpu, availableParallelism())}`] : [],
    bind(tmp, '/tmp'),
    ...mounts.map(({ path, access }) => {
      if (access !== 'hidden') return bind(sourceOf(path), path, ...(access === 'ro' ? ['readonly'] : []));
      return statOf(path)?.isDirectory()
        ? ['--mount', `type=tmpfs,${quoted(`target=${path}`)}`]
        : bind('/dev/null', path, 'readonly');
    }),
    ...box.aliases.map(({ path, at, access }) => bind(sourceOf(path), at, ...(access === 'ro' ? ['readonly'] : []))),
    ...[...Object.entries(env).map((pair) => pair.join('=')), ...passEnv].map((variable) => ['--env', variable]),
    ['--entrypoint', 'bash', image, ...keeperArguments(limits)],
  ].flat();
}

export function docker(box: SandboxSpec, container: Container): Backend {
  const name = `longrein-${box.run}`;
  const remove = (): Promise<void> =>
    new Promise((resolve) =>
      execFile('docker', ['rm', '--force', name], { env: trustedEnv(box), timeout: REMOVE_MS }, () => resolve()),
    );
  return {
    name: 'Docker',
    async spawn() {
      await remove(); // One that a crash has left behind.
      return {
        child: spawn('docker', dockerArguments(box, container, name), { env: trustedEnv(box), detached: true }),
      };
    },
    close: remove,
  };
}
