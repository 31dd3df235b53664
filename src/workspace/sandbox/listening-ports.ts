// Finds the TCP ports on which programs in a Linux sandbox listen.
import { readFileSync } from 'node:fs';

const LISTEN = '0A';

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return ''; // The sandbox has ended, or the system has no IPv6.
  }
}

/** `pid` is bubblewrap's own process, which stays outside. Its child is in the sandbox's network. */
export function findListeningPorts(pid: number): number[] {
  const [inside] = readOrEmpty(`/proc/${pid}/task/${pid}/children`).split(' ');
  if (!inside) return [];
  const rows = ['tcp', 'tcp6'].flatMap((table) => readOrEmpty(`/proc/${inside}/net/${table}`).split('\n'));
  const ports = rows.flatMap((row) => {
    const [, address = '', , state] = row.trim().split(/\s+/);
    return state === LISTEN ? Number.parseInt(address.slice(address.indexOf(':') + 1), 16) : [];
  });
  return [...new Set(ports)].sort((a, b) => a - b);
}
