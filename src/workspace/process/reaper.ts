// A small shell that ends the run's process groups if Longrein is killed and cannot.
import { spawn } from 'node:child_process';
import { send } from './process-tree.ts';
import { withTrustedPath } from './project-environment.ts';

/** Each line replaces the list. The input ends when Longrein does, however it does. */
const SCRIPT = `while read -r line; do groups=$line; done
[ -z "$groups" ] || { kill -s TERM -- $groups && sleep 1 && kill -s KILL -- $groups; }`;

/** The number of an empty group may be given to a stranger, so such groups are soon forgotten. */
const FORGET_MS = 500;

export interface Guard {
  groups: ReadonlySet<number>;
  watch(group: number): void;
  forgetEmptyGroups(): void;
  close(): void;
}

export function startGuard(): Guard {
  const shell = spawn('/bin/sh', ['-c', SCRIPT], {
    cwd: '/',
    env: withTrustedPath(process.env),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without a guard, `resume` still ends what a dead run left behind.
  shell.on('error', () => {}).stdin.on('error', () => {});
  const groups = new Set<number>();
  const tell = (): void => void shell.stdin.write(`${[...groups].map((group) => -group).join(' ')}\n`);

  function forgetEmptyGroups(): void {
    const before = groups.size;
    for (const group of groups) if (!send(-group, 0)) groups.delete(group);
    if (groups.size < before) tell();
  }
  const timer = setInterval(forgetEmptyGroups, FORGET_MS);

  return {
    groups,
    watch(group) {
      groups.add(group);
      tell();
    },
    forgetEmptyGroups,
    close() {
      clearInterval(timer);
      shell.stdin.end('\n');
    },
  };
}

/** Have `file` written at the moment that this process dies. Returns what calls that off. */
export function markDeath(file: string): () => void {
  const shell = spawn('/bin/sh', ['-c', 'read -r line || { sleep 0.005; echo > "$0"; }', file], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {}).stdin.on('error', () => {});
  return () => void shell.stdin.end('\n');
}
