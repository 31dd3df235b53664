// Starting a run in a process that outlives this one.
import { spawn } from 'node:child_process';
import { UsageError } from '../core/errors.ts';
import type { Site } from './runs.ts';

/** Tells the new process to send the run's id, and to leave the channel. */
export const DETACHED = '--detached';

/** `args` are those of the command line. Returns the run's id once it has begun, and throws what kept it from that. */
export function detach(
  [command = '', ...args]: string[],
  { folder, env, home }: Site,
  withStdin = false,
): Promise<string> {
  const child = spawn(process.execPath, [process.argv[1] ?? '', command, DETACHED, ...args], {
    cwd: folder,
    env: { ...env, LONGREIN_HOME: home },
    detached: true,
    stdio: [withStdin ? 'inherit' : 'ignore', 'ignore', 'pipe', 'ipc'],
  });
  let complaint = '';
  child.stderr?.setEncoding('utf8').on('data', (chunk) => {
    complaint += chunk;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', () => reject(new UsageError(complaint.replace(/^longrein: /, '').trim())));
    child.on('message', (id) => {
      child.stderr?.destroy();
      child.unref();
      resolve(String(id));
    });
  });
}
