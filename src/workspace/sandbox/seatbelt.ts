// The macOS sandbox. It has no network namespace: commands may use loopback, where the egress proxy listens, and
// nothing else.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { delimiter, join } from 'node:path';
import type { Mount } from '../../core/workspace.ts';
import { writeFileAtomic } from '../../formats/user-files.ts';
import { ancestorsOf, findProgram } from '../../util/paths.ts';
import { loadShellScript } from '../package-files.ts';
import { type Reaper, startReaper } from '../process/reaper.ts';
import { findCaches } from './cache-folders.ts';
import { buildSandboxEnvironment } from './environment.ts';
import { accessAt } from './mounts.ts';
import { findTrustedProgram, type SandboxSpec } from './spec.ts';
import { type SandboxBackend, supervisorArguments } from './supervisor.ts';

const BASE_PROFILE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.trustd.agent" "com.apple.bsd.dirhelper"))
(allow file-write* file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (regex #"^/dev/(fd/|ttys)"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow system-socket (socket-domain AF_UNIX))
; Programs that read the system's proxy settings, such as older versions of uv, crash without this service.
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))
; Chromium's processes find each other through a port named after the browser, and ask about power and graphics.
(allow mach-register mach-lookup (global-name-regex #"[.]MachPortRendezvousServer[.][0-9]+$"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient") (iokit-registry-entry-class "IOSurfaceRootUserClient"))
(allow iokit-get-properties)`;

/**
 * A rule for a specific operation overrides a wildcard rule, whatever their order. So each of these names every
 * operation that any of them names.
 */
const ACCESS_RULES = {
  rw: '(allow file-read-data file-write* file-write-data PATH)',
  ro: `(allow file-read-data PATH) (deny file-write* file-write-data PATH) \
(allow file-write-data (require-all PATH (vnode-type FIFO)))`,
  hidden: '(deny file-read-data file-write* file-write-data PATH)',
};

/** Unix sockets work only where commands may write, which keeps them from those of the user's agents and daemons. */
function unixSocketRules({ access }: Mount, index: number): string {
  const verb = access === 'rw' ? 'allow' : 'deny';
  const path = `(subpath (param "P${index}"))`;
  return `(${verb} network-bind network-inbound (local unix-socket ${path})) (${verb} network-outbound (remote unix-socket ${path}))`;
}

/**
 * Later rules win, as deeper mounts do. Paths are passed as parameters, so that no file name can be parsed as a rule.
 */
export function seatbeltArguments(mounts: readonly Mount[]): string[] {
  // Rules match by path, so renaming a parent directory would lift a restriction. Those parents are pinned.
  const ancestors = mounts.flatMap(({ path, access }) => (access === 'rw' ? [] : ancestorsOf(path)));
  const pinned = [...new Set(ancestors)].filter((folder) => accessAt(mounts, folder) === 'rw');
  const rules = [
    ...mounts.map(({ access }, index) => ACCESS_RULES[access].replaceAll('PATH', `(subpath (param "P${index}"))`)),
    ...mounts.map(unixSocketRules),
    ...pinned.map((_, index) => `(deny file-write-unlink (literal (param "F${index}")))`),
  ];
  const parameters = [
    ...mounts.map(({ path }, index) => `P${index}=${path}`),
    ...pinned.map((path, index) => `F${index}=${path}`),
  ];
  return [...parameters.flatMap((value) => ['-D', value]), '-p', [BASE_PROFILE, ...rules].join('\n')];
}

/** Returns the directories for the PATH, with a stand-in for the system's mktemp in front if commands would use that. */
export function pathWithMktemp({ env, scratch }: Pick<SandboxSpec, 'env' | 'scratch'>): string[] {
  const path = (env.PATH ?? '').split(delimiter);
  if (findProgram('mktemp', env) !== '/usr/bin/mktemp') return path;
  const folder = join(scratch, 'macos-bin');
  writeFileAtomic(join(folder, 'mktemp'), `#!/bin/sh\n${loadShellScript('sandbox/mktemp.sh')}`, 0o755);
  return [folder, ...path];
}

export function createSeatbeltBackend(spec: SandboxSpec): SandboxBackend {
  let server: Server | undefined;
  let reaper: Reaper | undefined;
  return {
    name: 'Seatbelt',

    async spawn() {
      server = createServer((socket) => spec.egressProxy.accept(socket)).listen(0, '127.0.0.1');
      await once(server, 'listening');
      const { port } = server.address() as AddressInfo;
      const env = {
        ...buildSandboxEnvironment(spec, { proxyPort: port, caches: findCaches(spec), path: pathWithMktemp(spec) }).env,
        TMPDIR: spec.tmp,
        // xcrun, which starts Apple's git and compilers, ignores TMPDIR for its cache.
        xcrun_db: join(spec.tmp, 'xcrun_db'),
      };
      const args = [
        ...seatbeltArguments(spec.mounts),
        findTrustedProgram('bash', spec),
        ...supervisorArguments(spec.limits),
      ];
      return { child: spawn('/usr/bin/sandbox-exec', args, { env, cwd: '/', detached: true }) };
    },

    watch(group) {
      reaper ??= startReaper();
      reaper.watch(group);
    },

    async close() {
      server?.close();
      reaper?.close();
      reaper = undefined;
      spec.egressProxy.closeAll();
    },
  };
}
