// The Linux sandbox: bubblewrap with its own mount, process and network namespaces, and no capabilities.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { Server } from 'node:net';
import type { Mount } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { findCaches, foldersToOverlay } from './cache-folders.ts';
import { buildSandboxEnvironment } from './environment.ts';
import { loopbackPorts } from './hosts.ts';
import { exposeProgramsOnPath } from './programs-on-path.ts';
import { RELAY_PORT } from './relay.ts';
import { findTrustedProgram, mayUseNetwork, type PathSubstitute, type SandboxSpec, trustedEnv } from './spec.ts';
import { type SandboxBackend, supervisorArguments } from './supervisor.ts';

const NOT_INSTALLED = 'bubblewrap is not installed. Install it, as with "apt install bubblewrap"';
export const PROXY_PORT = 31_280;

/**
 * A Node script that runs once inside the sandbox. It listens on the given ports in the sandbox's network namespace,
 * passes the listening sockets to this process over IPC, and exits.
 */
const PASS_SOCKETS_SCRIPT = `Promise.all(process.argv.slice(1).map((port) => new Promise((done) => {
  const server = require('net').createServer().on('error', done).listen(+port, '127.0.0.1', () => process.send(+port, server, done));
}))).then(() => process.send('all', () => process.exit()))`;
/** Starts that script in the background, then closes the IPC channel so that commands do not inherit it. */
const SUPERVISOR_PRELUDE = `NODE_OPTIONS= "$2" -e "$3" "\${@:4}" </dev/null >&2 & exec 3>&-; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE`;

/** No mount point can be created in a read-only root, so with aliases the root is assembled from the entries of /. */
function rootArguments({ aliases }: SandboxSpec): string[] {
  if (!aliases.length) return ['--ro-bind', '/', '/'];
  const replaced = ['/dev', '/proc', '/run', '/tmp', ...aliases.map(({ at }) => at)];
  return readdirSync('/', { withFileTypes: true }).flatMap((entry) => {
    const path = `/${entry.name}`;
    if (replaced.includes(path)) return [];
    return entry.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind-try', path, path];
  });
}

const bindArguments = ({ path, access }: Mount, at = path): string[] => [
  access === 'rw' ? '--bind' : '--ro-bind',
  path,
  at,
];

/** An overlay needs bubblewrap 0.11. An older one refuses to start. */
export const substituteArguments = ({ path, source, access, overlay }: PathSubstitute): string[] =>
  overlay
    ? ['--overlay-src', source, '--overlay', overlay.upper, overlay.work, path]
    : bindArguments({ path: source, access }, path);

function fileArguments(spec: SandboxSpec, programs: string[]): string[] {
  const { mounts, aliases, substitutes = [], tmp } = spec;
  // /run and /tmp hold the sockets of the desktop, of agents and of Docker.
  const system = [...rootArguments(spec), '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/run', '--bind', tmp, '/tmp'];
  const existing = mounts.filter(({ path }) => statOf(path));
  const hiddenFolders = existing.filter(({ path, access }) => access === 'hidden' && statOf(path)?.isDirectory());
  const shallowFirst = [...existing, ...substitutes].sort((a, b) => a.path.length - b.path.length);
  const isSubstituted = (path: string): boolean => substitutes.some((substitute) => substitute.path === path);
  return [
    ...system,
    ...programs,
    ...shallowFirst.flatMap((mount) => {
      if ('source' in mount) return substituteArguments(mount);
      const { path, access } = mount;
      if (access !== 'hidden') return bindArguments(mount);
      if (hiddenFolders.includes(mount)) return ['--tmpfs', path];
      return isSubstituted(path) ? [] : ['--ro-bind', '/dev/null', path];
    }),
    ...aliases.flatMap((alias) =>
      isSubstituted(alias.path) ? ['--symlink', alias.path, alias.at] : bindArguments(alias, alias.at),
    ),
    ...hiddenFolders.flatMap(({ path }) => ['--remount-ro', path]),
    ...(aliases.length ? ['--remount-ro', '/'] : []),
  ];
}

/** A CPU list for `taskset`: the first `count` of the processors that this process may use. */
function cpuList(count: number): string {
  const [, list = '0'] = /Cpus_allowed_list:\s*(\S+)/.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  const all = list.split(',').flatMap((range) => {
    const [from = 0, to = from] = range.split('-').map(Number);
    return Array.from({ length: to - from + 1 }, (_, index) => from + index);
  });
  return all.slice(0, Math.ceil(count)).join(',');
}

export function createBubblewrapBackend(spec: SandboxSpec): SandboxBackend {
  const servers: Server[] = [];
  let mayOverlay = true;
  let hasOverlays = false;
  return {
    name: 'bubblewrap',

    async spawn() {
      const program = findTrustedProgram('bwrap', spec, NOT_INSTALLED);
      const ports = [PROXY_PORT, RELAY_PORT, ...loopbackPorts(spec.allowedHosts)].map(String);
      const supervisor = [
        findTrustedProgram('bash', spec),
        ...supervisorArguments(spec.limits, SUPERVISOR_PRELUDE, [process.execPath, PASS_SOCKETS_SCRIPT, ...ports]),
      ];
      // As process 1 the supervisor cannot be killed from inside the sandbox, and every process there ends with it.
      const isolation = [
        '--unshare-all',
        '--as-pid-1',
        '--die-with-parent',
        '--new-session',
        '--cap-drop',
        'ALL',
        '--chdir',
        '/',
      ];
      const pinning = spec.cpu ? [findTrustedProgram('taskset', spec), '-c', cpuList(spec.cpu)] : [];
      const caches = findCaches(spec);
      const overlays = await spec.overlays.mount(
        mayOverlay ? foldersToOverlay(spec, caches) : [],
        trustedEnv(spec).PATH,
      );
      hasOverlays = Boolean(overlays);
      const { args: programs, path } = exposeProgramsOnPath(spec);
      const { env, substitutes } = buildSandboxEnvironment(spec, {
        proxyPort: PROXY_PORT,
        caches,
        overlays: overlays?.all,
        path,
      });
      const files = fileArguments({ ...spec, substitutes: [...substitutes, ...(spec.substitutes ?? [])] }, programs);
      // The overlays' namespace may map the user to root, so the real ids are restored.
      const asUser = ['--unshare-user', '--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`];
      const [executable = program, ...leadingArgs] = overlays ? [...overlays.enter, program, ...asUser] : [program];
      const child = spawn(executable, [...leadingArgs, ...isolation, ...files, ...pinning, ...supervisor], {
        env: { ...env, TMPDIR: '/tmp' },
        stdio: ['pipe', 'pipe', 'pipe', 'ipc'],
        detached: true,
      });
      const socketsReceived = new Promise((resolve) => {
        child
          .on('disconnect', () => resolve(undefined))
          .on('message', (port, server) => {
            if (port === 'all') return resolve(undefined);
            servers.push(
              (server as Server).on('connection', (socket) => {
                if (port !== RELAY_PORT)
                  spec.egressProxy.accept(socket, port === PROXY_PORT ? undefined : Number(port));
                else if (spec.acceptRelayed) spec.acceptRelayed(socket);
                else socket.destroy();
              }),
            );
          });
      });
      // With no host allowed there is no need to wait for the proxy: a connection fails with or without it.
      return { child, listening: mayUseNetwork(spec) ? socketsReceived : undefined };
    },

    simplify() {
      // Retry without the cache overlays, unless the workspace is overlaid too. That overlay is the likelier cause of
      // the failure, and the caller has a fallback for it.
      mayOverlay = false;
      return hasOverlays && !spec.substitutes?.some(({ overlay }) => overlay);
    },

    async close() {
      for (const server of servers.splice(0)) server.close();
      spec.egressProxy.closeAll();
    },
  };
}
