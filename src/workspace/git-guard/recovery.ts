// The record that the guard keeps on disk during a run, and the sweep that is made from it if the run's process dies.
import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../util/json.ts';
import { packagePath } from '../package-files.ts';
import { createRepositorySearch, searchToEnd } from './find-repositories.ts';
import { type GuardState, sweep } from './sweep.ts';
import { byTimeOfChange } from './work-periods.ts';

const STATE_FILE = 'state.json';
const PERIODS_FILE = 'periods';

export interface RecoveryRecord {
  saveState(state: GuardState): void;
  /** A period of work has begun or ended. */
  addTime(time: number): void;
  /** Call it once the last sweep has been made. */
  discard(): void;
}

/**
 * Also starts a small shell that runs `after-death.ts` if this process dies, which closes the shell's stdin without a
 * line.
 */
export function openRecoveryRecord(folder: string): RecoveryRecord {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const program = packagePath('dist/git-guard.cjs');
  const shell = spawn('/bin/sh', ['-c', 'read -r line || exec "$0" "$@"', process.execPath, program, folder], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // If the shell fails, `resume` still makes the sweep.
  shell.on('error', () => {}).stdin.on('error', () => {});
  return {
    saveState: (state) =>
      ignoringWriteErrors(() => {
        writeFileSync(join(folder, 'draft'), JSON.stringify(state));
        renameSync(join(folder, 'draft'), join(folder, STATE_FILE));
      }),
    addTime: (time) => ignoringWriteErrors(() => appendFileSync(join(folder, PERIODS_FILE), `${time}\n`)),
    discard() {
      rmSync(folder, { recursive: true, force: true });
      shell.stdin.end('\n');
    },
  };
}

/** A full disk must not stop the guard in this process. The journal reports it. */
function ignoringWriteErrors(write: () => void): void {
  try {
    write();
  } catch {}
}

function readOrEmpty(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return ''; // It was never written, or another process has made the sweep.
  }
}

/**
 * `diedAt` is when the run and its commands died, if known. It is ignored if it is from before the last recorded work.
 */
export function sweepAfterDeath(folder: string, diedAt?: number): void {
  const state = parseJson(readOrEmpty(join(folder, STATE_FILE))) as GuardState | undefined;
  const times = readOrEmpty(join(folder, PERIODS_FILE)).split('\n').filter(Boolean).map(Number);
  if (!state || !times.length) return;
  const endedAt = diedAt !== undefined && diedAt >= (times.at(-1) ?? 0) ? diedAt : Date.now();
  const repositories = searchToEnd(createRepositorySearch(state.skipped), state.roots);
  sweep(state, repositories, byTimeOfChange(times.length % 2 ? [...times, endedAt] : times));
}
