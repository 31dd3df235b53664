// Starting a run in a process that outlives this one.

import { spawn } from 'node:child_process';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';

/** Tells the new process to send news of the run's start. */
export const DETACHED = '--detached';

/** What the new process sends: first the run's id, then perhaps what it is busy with, and last that the run is under way. */
export type DetachedNews = { id: string } | { progress: string } | { isUnderWay: true } | { complaint: string };

interface DetachOptions {
  withStdin?: boolean;
  /** With this it also waits for the run's preparations, such as the set-up, and tells of them. */
  onProgress?(text: string): void;
}

/** `args` are those of the command line. Returns the run's id once it has begun, and throws what kept it from that. */
export function detach(
  [command = '', ...args]: string[],
  { folder, env, home }: AppContext,
  { withStdin, onProgress }: DetachOptions = {},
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
    let id = '';
    child.on('message', (news: DetachedNews) => {
      if ('id' in news) id = news.id;
      if ('progress' in news) return onProgress?.(news.progress);
      if ('id' in news && onProgress) return;
      child.stderr?.destroy();
      if (child.connected) child.disconnect();
      child.unref();
      if ('complaint' in news) reject(new UsageError(news.complaint));
      else resolve(id);
    });
  });
}
