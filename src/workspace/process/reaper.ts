// The reaper: a small shell that kills the run's process groups if Longrein itself is killed before it can.
import { spawn } from 'node:child_process';
import { sendSignal } from './process-tree.ts';
import { withTrustedPath } from './project-environment.ts';

/** Each line on stdin replaces the list of groups. Stdin closes when Longrein ends, however it ends. */
const REAPER_SCRIPT = `while read -r line; do groups=$line; done
[ -z "$groups" ] || { kill -s TERM -- $groups && sleep 1 && kill -s KILL -- $groups; }`;

/** The id of an empty group may be reused by an unrelated process, so empty groups are forgotten at this interval. */
const FORGET_INTERVAL_MS = 500;

export interface Reaper {
  groups: ReadonlySet<number>;
  watch(group: number): void;
  forgetEmptyGroups(): void;
  close(): void;
}

export function startReaper(): Reaper {
  const shell = spawn('/bin/sh', ['-c', REAPER_SCRIPT], {
    cwd: '/',
    env: withTrustedPath(process.env),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // If the reaper fails, `resume` still kills what a dead run left behind.
  shell.on('error', () => {}).stdin.on('error', () => {});
  const groups = new Set<number>();

  function sendGroups(): void {
    shell.stdin.write(`${[...groups].map((group) => -group).join(' ')}\n`);
  }

  function forgetEmptyGroups(): void {
    const before = groups.size;
    for (const group of groups) if (!sendSignal(-group, 0)) groups.delete(group);
    if (groups.size < before) sendGroups();
  }
  const timer = setInterval(forgetEmptyGroups, FORGET_INTERVAL_MS);

  return {
    groups,
    watch(group) {
      groups.add(group);
      sendGroups();
    },
    forgetEmptyGroups,
    close() {
      clearInterval(timer);
      shell.stdin.end('\n');
    },
  };
}

/** Arranges for `file` to be written at the moment this process dies. Returns a function that cancels this. */
export function writeFileOnDeath(file: string): () => void {
  const shell = spawn('/bin/sh', ['-c', 'read -r line || { sleep 0.005; echo > "$0"; }', file], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {}).stdin.on('error', () => {});
  return () => {
    shell.stdin.end('\n');
  };
}
