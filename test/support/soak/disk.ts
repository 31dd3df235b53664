// A small disk that can be filled: a tmpfs over a folder, in namespaces of the test's own.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { onTestFinished } from 'vitest';

const mounting = (folder, then) => ['-Urm', 'sh', '-c', `mount -t tmpfs -o size=$1 none "$0" && ${then}`, folder];

/** Its tests are skipped where the machine refuses, but never in CI. */
export const noSmallDisk = !process.env.CI && spawnSync('unshare', [...mounting(tmpdir(), 'true'), '1m']).status !== 0;

export async function smallDisk(folder, megabytes) {
  const holder = spawn('unshare', [...mounting(folder, 'echo && read -r _'), `${megabytes}m`], { cwd: '/', env: {} });
  onTestFinished(() => holder.kill('SIGKILL'));
  await once(holder.stdout, 'data');
  const outside = `/proc/${holder.pid}/root${folder}`;
  return {
    holder: holder.pid,
    /** The folder, for this process. */
    outside,
    /** The words before a command that is to see the disk. It keeps their process id. */
    enter: ['nsenter', '-t', String(holder.pid), '-U', '-m', '--preserve-credentials'],
    fill(bytesLeft) {
      const { bavail, bsize } = statfsSync(outside);
      try {
        writeFileSync(`${outside}/ballast`, Buffer.alloc(Math.max(0, bavail * bsize - bytesLeft)), { flag: 'a' });
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    free: () => rmSync(`${outside}/ballast`, { force: true }),
  };
}
