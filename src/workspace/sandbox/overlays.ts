// Copy-on-write views of the user's caches, which all the sandboxes of a workspace share.
//
// Two overlays must not write to one upper folder: neither would see the other's files or locks. So each is mounted
// once, in a namespace that an idle shell holds open, and the sandboxes are started from within that namespace.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { basename, dirname, join, relative } from 'node:path';
import { findProgram, isInside, statOf } from '../../util/paths.ts';
import type { Overlays } from './spec.ts';
import { dropStaleEnvironments } from './stale-environments.ts';

const MOUNT_MS = 10_000;
/** Each process of Longrein that works on the workspace at the same time takes a slot, with upper folders of its own. */
const MAX_SLOTS = 16;
const HOLD = 'echo $$; read -r _';

interface Overlay {
  /** The user's folder, and where the view of it is in the namespace. */
  folder: string;
  merged: string;
  upper: string;
  work: string;
  /** The first slot's upper folder, for the other slots to read. */
  shared?: string;
}

interface Namespace {
  all: Overlay[];
  enter: string[];
  isOpen(): boolean;
  close(): void;
}

interface SharedNamespace {
  opening?: Promise<Namespace | undefined>;
  open?: Namespace;
  users: Set<Overlays>;
}

/** By a workspace's folder of caches. */
const namespaces = new Map<string, SharedNamespace>();

/** It lies beside the private caches, where no command can write: a link in it would have the overlay write elsewhere. */
export const upperFolderOf = (caches: string): string => `${caches}-overlays/upper`;

const hashOf = (text: string): string => createHash('sha1').update(text).digest('hex');

/** They are mounted for the first sandbox that asks, and stay until every box of the workspace has closed them. */
export function overlaysOf(caches: string): Overlays {
  const overlays: Overlays = {
    async mount(folders, path) {
      if (!folders.length) return undefined;
      const shared = namespaces.get(caches) ?? { users: new Set() };
      namespaces.set(caches, shared);
      shared.users.add(overlays);
      if (shared.open?.isOpen() === false) shared.open = shared.opening = undefined;
      shared.opening ??= openNamespace(caches, folders, { PATH: path }).catch(() => undefined);
      const open = await shared.opening;
      shared.open = open;
      return open && { all: open.all.filter(({ folder }) => folders.includes(folder)), enter: open.enter };
    },

    writtenCopyOf(path) {
      const overlay = namespaces.get(caches)?.open?.all.find(({ folder }) => isInside(folder, path));
      const copy = overlay && join(overlay.upper, relative(overlay.folder, path));
      const stats = copy && statOf(copy);
      return stats && (stats.isFile() || (stats.isDirectory() && !statOf(path))) ? copy : undefined;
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

/** The lock is a socket with an abstract name, which the kernel frees however its process ends. */
async function lockSlot(caches: string): Promise<{ slot: number; lock: Server } | undefined> {
  for (let slot = 0; slot < MAX_SLOTS; slot++) {
    const lock = createServer((socket) => socket.destroy()).unref();
    const isFree = await new Promise((resolve) =>
      lock
        .on('error', () => resolve(false))
        .listen({ path: `\0longrein-${hashOf(caches)}-${slot}`, exclusive: true }, () => resolve(true)),
    );
    if (isFree) return { slot, lock };
  }
  return undefined;
}

function overlayOf(base: string, folder: string, slot: number): Overlay {
  const name = `${basename(folder).replace(/\W/g, '')}-${hashOf(folder).slice(0, 8)}`;
  const at = (kind: string, number = slot): string => {
    const path = join(base, kind, `${name}-${number}`);
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return path;
  };
  return {
    folder,
    merged: at('merged'),
    upper: at('upper'),
    work: at('work'),
    ...(slot && { shared: at('upper', 0) }),
  };
}

/** Bubblewrap mounts overlays from 0.11 on, also where AppArmor allows user namespaces to it alone. */
const byBubblewrap = (all: Overlay[]): string[] => [
  ...['bwrap', '--unshare-user', '--dev-bind', '/', '/'],
  ...all.flatMap(({ folder, shared, upper, work, merged }) => [
    ...[folder, ...(shared ? [shared] : [])].flatMap((lower) => ['--overlay-src', lower]),
    ...['--overlay', upper, work, merged],
  ]),
  ...['/bin/sh', '-c', HOLD],
];

/** Linux does from 5.11 on. The user's folder is named by a descriptor, since its path may hold a comma or a colon. */
function byUnshare(all: Overlay[], base: string): string[] {
  const mounts = all.map(({ shared, upper, work, merged }, index) => {
    const lower = `${shared ? `${relative(base, shared)}:` : ''}/proc/self/fd/3`;
    const options = `userxattr,lowerdir=${lower},upperdir=${relative(base, upper)},workdir=${relative(base, work)}`;
    return `mount -n -t overlay -o ${options} overlay ${relative(base, merged)} 3<"\${${index + 1}}" || exit; `;
  });
  return [
    ...['unshare', '--user', '--map-root-user', '--mount', '--propagation', 'slave'],
    ...['/bin/sh', '-c', mounts.join('') + HOLD, 'sh', ...all.map(({ folder }) => folder)],
  ];
}

async function openNamespace(
  caches: string,
  folders: string[],
  env: { PATH?: string },
): Promise<Namespace | undefined> {
  const nsenter = findProgram('nsenter', env);
  const { slot = 0, lock } = (nsenter && (await lockSlot(caches))) || {};
  if (!nsenter || !lock) return undefined;
  const base = dirname(upperFolderOf(caches));
  const all = folders.map((folder) => overlayOf(base, folder, slot));
  all.forEach(dropStaleEnvironments);

  for (const [program = '', ...args] of [byBubblewrap(all), byUnshare(all, base)]) {
    const holder = spawn(program, args, { env, cwd: base, stdio: ['pipe', 'pipe', 'ignore'], detached: true });
    holder.stdin?.on('error', () => {});
    const deadline = setTimeout(() => holder.kill('SIGKILL'), MOUNT_MS);
    const pid = await new Promise<number | undefined>((resolve) => {
      const fail = (): void => resolve(undefined);
      holder.on('error', fail).on('exit', fail);
      holder.stdout?.once('data', (line) => resolve(Number(String(line))));
    });
    clearTimeout(deadline);
    holder.stdout?.destroy();
    // Unmounting waits for the disk, so nobody waits for the holder.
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
