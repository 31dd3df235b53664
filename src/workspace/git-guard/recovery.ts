// What the guard leaves on disk while a run is at work, and the sweep that is made from it if the run's process dies.
import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../util/json.ts';
import { packagePath } from '../package-files.ts';
import { createRepositorySearch, searchAtOnce } from './find-repositories.ts';
import { type GuardState, sweep } from './sweep.ts';
import { byTimeOfChange } from './work-periods.ts';

const [STATE, PERIODS] = ['state.json', 'periods'];

export interface RecoveryRecord {
  saveState(state: GuardState): void;
  /** A period of work has begun or ended. */
  addTime(time: number): void;
  /** The last sweep has been made. */
  discard(): void;
}

/** Also starts a small shell that waits for this process to die, and then starts `after-death.ts`. */
export function openRecoveryRecord(folder: string): RecoveryRecord {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const program = packagePath('dist/git-guard.cjs');
  const shell = spawn('/bin/sh', ['-c', 'read -r line || exec "$0" "$@"', process.execPath, program, folder], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without it, `resume` still makes the sweep.
  shell.on('error', () => {}).stdin.on('error', () => {});
  return {
    saveState: (state) =>
      unlessDiskFails(() => {
        writeFileSync(join(folder, 'draft'), JSON.stringify(state));
        renameSync(join(folder, 'draft'), join(folder, STATE));
      }),
    addTime: (time) => unlessDiskFails(() => appendFileSync(join(folder, PERIODS), `${time}\n`)),
    discard() {
      rmSync(folder, { recursive: true, force: true });
      shell.stdin.end('\n');
    },
  };
}

/** A full disk must not stop the guard in this process. The journal reports it. */
function unlessDiskFails(write: () => void): void {
  try {
    write();
  } catch {}
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return ''; // It was never written, or another process has made the sweep.
  }
}

/** `diedAt` is when the run's commands ended with it, if that is known. It may be the time of an earlier death. */
export function sweepAfterDeath(folder: string, diedAt?: number): void {
  const state = parseJson(textOf(join(folder, STATE))) as GuardState | undefined;
  const times = textOf(join(folder, PERIODS)).split('\n').filter(Boolean).map(Number);
  if (!state || !times.length) return;
  const endedAt = diedAt !== undefined && diedAt >= (times.at(-1) ?? 0) ? diedAt : Date.now();
  const repositories = searchAtOnce(createRepositorySearch(state.skipped), state.roots);
  sweep(state, repositories, byTimeOfChange(times.length % 2 ? [...times, endedAt] : times));
}
