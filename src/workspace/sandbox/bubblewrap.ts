// The sandbox on Linux: namespaces of its own for files, processes and the network, and no capabilities.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { Server } from 'node:net';
import type { Mount } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { cachesOf, foldersToOverlay } from './cache-folders.ts';
import { environmentOf } from './environment.ts';
import { loopbackPorts } from './hosts.ts';
import { programsOnPath } from './programs-on-path.ts';
import { type SandboxSpec, type Substitute, trustedEnv, trustedProgram } from './spec.ts';
import { type Backend, keeperArguments } from './supervisor.ts';

const NOT_INSTALLED = 'bubblewrap is not installed. Install it, as with "apt install bubblewrap"';
const PROXY_PORT = 31_280;

/** Run once inside: it opens ports in the sandbox's network, hands the listening sockets out to us, and leaves. */
const HAND_OUT = `Promise.all(process.argv.slice(1).map((port) => new Promise((done) => {
  const server = require('net').createServer().on('error', done).listen(+port, '127.0.0.1', () => process.send(+port, server, done));
}))).then(() => process.send('all', () => process.exit()))`;
const PRELUDE = `NODE_OPTIONS= "$2" -e "$3" "\${@:4}" </dev/null >&2 & exec 3>&-; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE`;

/** A read-only root has no room for a new name, so with aliases it is put together from its parts. */
function rootArguments({ aliases }: SandboxSpec): string[] {
  if (!aliases.length) return ['--ro-bind', '/', '/'];
  const replaced = ['/dev', '/proc', '/run', '/tmp', ...aliases.map(({ at }) => at)];
  return readdirSync('/', { withFileTypes: true }).flatMap((entry) => {
    const path = `/${entry.name}`;
    if (replaced.includes(path)) return [];
    return entry.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind-try', path, path];
  });
}

const bind = ({ path, access }: Mount, at = path): string[] => [access === 'rw' ? '--bind' : '--ro-bind', path, at];

/** An overlay needs bubblewrap 0.11. An older one refuses to start. */
export const substituteArguments = ({ path, source, access, overlay }: Substitute): string[] =>
  overlay
    ? ['--overlay-src', source, '--overlay', overlay.upper, overlay.work, path]
    : bind({ path: source, access }, path);

function fileArguments(box: SandboxSpec, programs: string[]): string[] {
  const { mounts, aliases, substitutes = [], tmp } = box;
  // /run and /tmp hold the sockets of the desktop, of agents and of Docker.
  const system = [...rootArguments(box), '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/run', '--bind', tmp, '/tmp'];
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
      if (access !== 'hidden') return bind(mount);
      if (hiddenFolders.includes(mount)) return ['--tmpfs', path];
      return isSubstituted(path) ? [] : ['--ro-bind', '/dev/null', path];
    }),
    ...aliases.flatMap((alias) =>
      isSubstituted(alias.path) ? ['--symlink', alias.path, alias.at] : bind(alias, alias.at),
    ),
    ...hiddenFolders.flatMap(({ path }) => ['--remount-ro', path]),
    ...(aliases.length ? ['--remount-ro', '/'] : []),
  ];
}

/** The first of the processors that this process may use. */
function processors(count: number): string {
  const [, list = '0'] = /Cpus_allowed_list:\s*(\S+)/.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  const all = list.split(',').flatMap((range) => {
    const [from = 0, to = from] = range.split('-').map(Number);
    return Array.from({ length: to - from + 1 }, (_, index) => from + index);
  });
  return all.slice(0, Math.ceil(count)).join(',');
}

export function bubblewrap(box: SandboxSpec): Backend {
  const servers: Server[] = [];
  let [mayOverlay, hasOverlays] = [true, false];
  return {
    name: 'bubblewrap',

    async spawn() {
      const program = trustedProgram('bwrap', box, NOT_INSTALLED);
      const ports = [PROXY_PORT, ...loopbackPorts(box.allowedHosts)].map(String);
      const keeper = [
        trustedProgram('bash', box),
        ...keeperArguments(box.limits, PRELUDE, [process.execPath, HAND_OUT, ...ports]),
      ];
      // As process 1 the keeper cannot be killed from inside, and everything there ends with it.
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
      const pinning = box.cpu ? [trustedProgram('taskset', box), '-c', processors(box.cpu)] : [];
      const caches = cachesOf(box);
      const overlays = await box.overlays.mount(mayOverlay ? foldersToOverlay(box, caches) : [], trustedEnv(box).PATH);
      hasOverlays = Boolean(overlays);
      const { args: programs, path } = programsOnPath(box);
      const { env, substitutes } = environmentOf(box, { proxyPort: PROXY_PORT, caches, overlays: overlays?.all, path });
      const files = fileArguments({ ...box, substitutes: [...substitutes, ...(box.substitutes ?? [])] }, programs);
      // In the overlays' namespace the user may be root.
      const asUser = ['--unshare-user', '--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`];
      const [first = program, ...start] = overlays ? [...overlays.enter, program, ...asUser] : [program];
      const child = spawn(first, [...start, ...isolation, ...files, ...pinning, ...keeper], {
        env: { ...env, TMPDIR: '/tmp' },
        stdio: ['pipe', 'pipe', 'pipe', 'ipc'],
        detached: true,
      });
      const handedOut = new Promise((resolve) => {
        child
          .on('disconnect', () => resolve(undefined))
          .on('message', (port, server) => {
            if (port === 'all') return resolve(undefined);
            servers.push(
              (server as Server).on('connection', (socket) =>
                box.gate.accept(socket, port === PROXY_PORT ? undefined : Number(port)),
              ),
            );
          });
      });
      // With no host allowed, a command that comes before the proxy is refused all the same.
      return { child, listening: box.allowedHosts.length ? handedOut : undefined };
    },

    simplify() {
      // With an overlay of the workspace, that is the likelier cause, and the caller has another way.
      mayOverlay = false;
      return hasOverlays && !box.substitutes?.some(({ overlay }) => overlay);
    },

    async close() {
      for (const server of servers.splice(0)) server.close();
      box.gate.closeAll();
    },
  };
}
