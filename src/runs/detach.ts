// Starting a run in a process that outlives this one.

import { spawn } from 'node:child_process';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';

/** The hidden flag that makes the new process report on the run's start. */
export const DETACHED_FLAG = '--detached';

/**
 * What the new process sends: first the run's id, then perhaps what it is busy with, and last that the run is under
 * way.
 */
export type StartupMessage = { id: string } | { progress: string } | { isUnderWay: true } | { error: string };

interface DetachOptions {
  withStdin?: boolean;
  /** If this is given, `detach` also waits for the run's preparations, such as the set-up, and reports them here. */
  onProgress?(text: string): void;
}

/**
 * Runs `longrein` with these arguments. Returns the run's id once the run has begun, or throws the reason why it could
 * not.
 */
export function detach(
  args: string[],
  { folder, env, home }: AppContext,
  { withStdin, onProgress }: DetachOptions = {},
): Promise<string> {
  // After a subcommand's name, and before any text.
  const withFlag = args.includes('--')
    ? args.toSpliced(args.indexOf('--'), 0, DETACHED_FLAG)
    : [...args, DETACHED_FLAG];
  const child = spawn(process.execPath, [process.argv[1] ?? '', ...withFlag], {
    cwd: folder,
    env: { ...env, LONGREIN_HOME: home },
    detached: true,
    stdio: [withStdin ? 'inherit' : 'ignore', 'ignore', 'pipe', 'ipc'],
  });
  let stderr = '';
  child.stderr?.setEncoding('utf8').on('data', (chunk) => {
    stderr += chunk;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', () => reject(new UsageError(stderr.replace(/^longrein: /, '').trim())));
    let id = '';
    child.on('message', (message: StartupMessage) => {
      if ('id' in message) id = message.id;
      if ('progress' in message) return onProgress?.(message.progress);
      if ('id' in message && onProgress) return;
      child.stderr?.destroy();
      if (child.connected) child.disconnect();
      child.unref();
      if ('error' in message) reject(new UsageError(message.error));
      else resolve(id);
    });
  });
}
