// Finds the TCP ports on which programs in a Linux sandbox listen.
import { readTextOrEmpty } from './user-settings.ts';

const LISTEN = '0A';

/**
 * `pid` is bubblewrap's own process, which stays outside. Its child is in the sandbox's network. A table is missing if the
 * sandbox has ended, or the system has no IPv6.
 */
export function findListeningPorts(pid: number): number[] {
  const [inside] = readTextOrEmpty(`/proc/${pid}/task/${pid}/children`).split(' ');
  if (!inside) return [];
  const rows = ['tcp', 'tcp6'].flatMap((table) => readTextOrEmpty(`/proc/${inside}/net/${table}`).split('\n'));
  const ports = rows.flatMap((row) => {
    const [, address = '', , state] = row.trim().split(/\s+/);
    return state === LISTEN ? Number.parseInt(address.slice(address.indexOf(':') + 1), 16) : [];
  });
  return [...new Set(ports)].sort((a, b) => a - b);
}
