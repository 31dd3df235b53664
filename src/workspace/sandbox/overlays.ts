// Mounts copy-on-write overlays of the user's caches, which all the sandboxes of a workspace share.
//
// Two overlays must not write to one upper directory: neither would see the other's files or locks. So each is mounted
// once, in a namespace that an idle shell holds open, and the sandboxes are started from within that namespace.

import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { basename, dirname, join, relative } from 'node:path';
import { findProgram, isInside, statOf } from '../../util/paths.ts';
import type { CacheOverlays } from './spec.ts';
import { dropStaleEnvironments } from './stale-environments.ts';

const MOUNT_TIMEOUT_MS = 10_000;
/**
 * Longrein processes that work on one workspace at the same time each take a slot, which has its own upper directories.
 */
const MAX_SLOTS = 16;
/** The idle shell prints its pid, and keeps the namespace open until its stdin closes. */
const HOLDER_SCRIPT = 'echo $$; read -r _';

interface CacheOverlay {
  /** The user's cache directory. */
  folder: string;
  /** Where the overlay is mounted in the namespace. */
  merged: string;
  upper: string;
  work: string;
  /** The upper directory of slot 0, which the other slots use as an additional lower layer. */
  shared?: string;
}

interface OverlayNamespace {
  all: CacheOverlay[];
  enter: string[];
  isOpen(): boolean;
  close(): void;
}

interface SharedNamespace {
  opening?: Promise<OverlayNamespace | undefined>;
  open?: OverlayNamespace;
  users: Set<CacheOverlays>;
}

/** Keyed by the workspace's private cache directory. */
const namespaces = new Map<string, SharedNamespace>();

/**
 * The upper directories are next to the private caches, where no command can write. A symlink planted there would make
 * the overlay write elsewhere.
 */
export const overlayUpperFolder = (caches: string): string => `${caches}-overlays/upper`;

const sha1 = (text: string): string => createHash('sha1').update(text).digest('hex');

/** The overlays are mounted on first use, and stay mounted until every user in the workspace has called `close`. */
export function createCacheOverlays(caches: string): CacheOverlays {
  const overlays: CacheOverlays = {
    async mount(folders, path) {
      if (!folders.length) return undefined;
      const shared = namespaces.get(caches) ?? { users: new Set() };
      namespaces.set(caches, shared);
      shared.users.add(overlays);
      if (shared.open && !shared.open.isOpen()) {
        shared.open = undefined;
        shared.opening = undefined;
      }
      shared.opening ??= openNamespace(caches, folders, { PATH: path }).catch(() => undefined);
      const open = await shared.opening;
      shared.open = open;
      return open && { all: open.all.filter(({ folder }) => folders.includes(folder)), enter: open.enter };
    },

    writtenCopyOf(path) {
      const overlay = namespaces.get(caches)?.open?.all.find(({ folder }) => isInside(folder, path));
      if (!overlay) return undefined;
      const copy = join(overlay.upper, relative(overlay.folder, path));
      const stats = statOf(copy);
      const isNewFolder = stats?.isDirectory() && !statOf(path);
      return stats?.isFile() || isNewFolder ? copy : undefined;
    },

    close() {
      const shared = namespaces.get(caches);
      if (!shared?.users.delete(overlays) || shared.users.size) return;
      namespaces.delete(caches);
      void shared.opening?.then((open) => open?.close());
    },
  };
  return overlays;
}

/** Takes the first free slot. The lock is an abstract socket, which the kernel releases however the process ends. */
async function lockSlot(caches: string): Promise<{ slot: number; lock: Server } | undefined> {
  for (let slot = 0; slot < MAX_SLOTS; slot++) {
    const lock = createServer((socket) => socket.destroy()).unref();
    const isFree = await new Promise((resolve) =>
      lock
        .on('error', () => resolve(false))
        .listen({ path: `\0longrein-${sha1(caches)}-${slot}`, exclusive: true }, () => resolve(true)),
    );
    if (isFree) return { slot, lock };
  }
  return undefined;
}

function createOverlayFolders(base: string, folder: string, slot: number): CacheOverlay {
  const name = `${basename(folder).replace(/\W/g, '')}-${sha1(folder).slice(0, 8)}`;
  const createFolder = (kind: string, slotNumber = slot): string => {
    const path = join(base, kind, `${name}-${slotNumber}`);
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return path;
  };
  return {
    folder,
    merged: createFolder('merged'),
    upper: createFolder('upper'),
    work: createFolder('work'),
    shared: slot === 0 ? undefined : createFolder('upper', 0),
  };
}

/** Bubblewrap can mount overlays since 0.11, even where AppArmor allows user namespaces to no other program. */
const bubblewrapMountCommand = (all: CacheOverlay[]): string[] => [
  ...['bwrap', '--unshare-user', '--dev-bind', '/', '/'],
  ...all.flatMap(({ folder, shared, upper, work, merged }) => [
    ...[folder, ...(shared ? [shared] : [])].flatMap((lower) => ['--overlay-src', lower]),
    ...['--overlay', upper, work, merged],
  ]),
  ...['/bin/sh', '-c', HOLDER_SCRIPT],
];

/**
 * An unprivileged `mount` can do it since Linux 5.11. The user's directory is passed as a file descriptor, because its
 * path may contain a comma or a colon.
 */
function unshareMountCommand(all: CacheOverlay[], base: string): string[] {
  const mounts = all.map(({ shared, upper, work, merged }, index) => {
    const lower = `${shared ? `${relative(base, shared)}:` : ''}/proc/self/fd/3`;
    const options = `userxattr,lowerdir=${lower},upperdir=${relative(base, upper)},workdir=${relative(base, work)}`;
    return `mount -n -t overlay -o ${options} overlay ${relative(base, merged)} 3<"\${${index + 1}}" || exit; `;
  });
  return [
    ...['unshare', '--user', '--map-root-user', '--mount', '--propagation', 'slave'],
    ...['/bin/sh', '-c', mounts.join('') + HOLDER_SCRIPT, 'sh', ...all.map(({ folder }) => folder)],
  ];
}

async function openNamespace(
  caches: string,
  folders: string[],
  env: { PATH?: string },
): Promise<OverlayNamespace | undefined> {
  const nsenter = findProgram('nsenter', env);
  if (!nsenter) return undefined;
  const locked = await lockSlot(caches);
  if (!locked) return undefined;
  const { slot, lock } = locked;
  const base = dirname(overlayUpperFolder(caches));
  const all = folders.map((folder) => createOverlayFolders(base, folder, slot));
  all.forEach(dropStaleEnvironments);

  for (const [program = '', ...args] of [bubblewrapMountCommand(all), unshareMountCommand(all, base)]) {
    const holder = spawn(program, args, { env, cwd: base, stdio: ['pipe', 'pipe', 'ignore'], detached: true });
    holder.stdin?.on('error', () => {});
    const deadline = setTimeout(() => holder.kill('SIGKILL'), MOUNT_TIMEOUT_MS);
    const pid = await new Promise<number | undefined>((resolve) => {
      const fail = (): void => resolve(undefined);
      holder.on('error', fail).on('exit', fail);
      holder.stdout?.once('data', (line) => resolve(Number(String(line))));
    });
    clearTimeout(deadline);
    holder.stdout?.destroy();
    // Unmounting waits for the disk, so this process does not wait for the holder to exit.
    holder.unref();
    (holder.stdin as Socket | null)?.unref();
    if (!pid) {
      holder.stdin?.destroy();
      continue;
    }
    holder.on('exit', () => lock.close());
    return {
      all,
      enter: [nsenter, '--target', `${pid}`, '--user', '--mount', '--preserve-credentials'],
      isOpen: () => holder.exitCode === null && !holder.signalCode,
      close() {
        holder.stdin.destroy();
        lock.close();
      },
    };
  }
  lock.close();
  return undefined;
}
