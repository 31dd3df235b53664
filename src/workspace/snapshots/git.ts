// What snapshots need of git: the ignored files that it tracks all the same, and a way back if its folder is deleted.
import { execFile } from 'node:child_process';
import { link, mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { statOf } from '../paths.ts';
import { withTrustedPath } from '../project-environment.ts';

const GIT_MS = 10_000;

export function trackedThoughIgnored(root: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const args = [
    '--no-optional-locks',
    '-c',
    'core.fsmonitor=false',
    'ls-files',
    '-z',
    '--cached',
    '--ignored',
    '--exclude-standard',
  ];
  return new Promise((resolve) =>
    execFile('git', args, { cwd: root, env: withTrustedPath(env), timeout: GIT_MS, maxBuffer: 1e7 }, (error, listed) =>
      resolve(error ? [] : listed.split('\0').slice(0, -1)),
    ),
  );
}

/** Hard links take no space, and git replaces its files rather than changing them. They cannot cross file systems. */
async function linkMissing(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  const entries = await readdir(from, { withFileTypes: true });
  for (const entry of entries.filter((each) => each.isDirectory()))
    await linkMissing(join(from, entry.name), join(to, entry.name));
  const files = entries.filter((each) => each.isFile() && !each.name.endsWith('.lock'));
  await Promise.allSettled(files.map(({ name }) => link(join(from, name), join(to, name))));
}

export async function keepGit(root: string, copy: string): Promise<void> {
  if (statOf(join(root, '.git/HEAD'))) await linkMissing(join(root, '.git'), copy).catch(() => {});
}

/** Only a repository that has been destroyed is mended, and nothing that is there is replaced. Returns whether it was. */
export async function restoreGit(root: string, copy: string): Promise<boolean> {
  const isDestroyed =
    statOf(join(copy, 'HEAD')) && ['HEAD', 'objects', 'refs'].some((name) => !statOf(join(root, '.git', name)));
  if (isDestroyed) await linkMissing(copy, join(root, '.git'));
  return Boolean(isDestroyed);
}
