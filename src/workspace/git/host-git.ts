// Runs git and its helpers outside the sandbox, for commands that change the user's own checkout or reach its remotes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Workspace } from '../../core/workspace.ts';
import { oneLine } from '../../util/text.ts';
import { withTrustedPath } from '../process/project-environment.ts';

const TIMEOUT_MS = 600_000;

/** A hook may be a tracked file, which a merged branch has written, so none may run outside the sandbox. */
export const WITHOUT_HOOKS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'gc.auto=0',
  'maintenance.auto=false',
].flatMap((setting) => ['-c', setting]);

export interface ProgramResult {
  /** Null if a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface HostGit {
  /** Returns git's output without its last newline, and throws git's reason if it fails. */
  read(...args: string[]): Promise<string>;
  /** Like `read`, but a failure is the answer "no". */
  tryRead(...args: string[]): Promise<string | undefined>;
  run(...args: string[]): Promise<ProgramResult>;
  /** Runs any program in the same directory. One that is `detached` outlives a signal to Longrein's process group. */
  runProgram(
    command: string[],
    options?: { input?: string; detached?: boolean; env?: Workspace['env'] },
  ): Promise<ProgramResult>;
}

export const failureOf = ({ stdout, stderr }: ProgramResult): string =>
  oneLine(stderr.replace(/^hint:.*$/gm, '') || stdout, 500) || 'it was ended';

/** `options` stand before each of git's commands. */
export function openHostGit(cwd: string, usersEnv: Workspace['env'], options: string[] = []): HostGit {
  const baseEnv = { ...withTrustedPath(usersEnv), PWD: cwd };
  const git: HostGit = {
    async runProgram([program = '', ...args], { input, detached, env } = {}) {
      const child = spawn(program, args, { cwd, env: { ...baseEnv, ...env }, detached, timeout: TIMEOUT_MS });
      child.stdin.on('error', () => {}).end(input);
      const [[code], stdout, stderr] = await Promise.all([
        once(child, 'close'),
        text(child.stdout),
        text(child.stderr),
      ]);
      return { code, stdout, stderr };
    },
    run: (...args) => git.runProgram(['git', '--no-optional-locks', ...WITHOUT_HOOKS, ...options, ...args]),
    async read(...args) {
      const result = await git.run(...args);
      if (result.code !== 0) throw new Error(`Git failed in ${cwd}: ${failureOf(result)}`);
      return result.stdout.replace(/\n$/, '');
    },
    async tryRead(...args) {
      const { code, stdout } = await git.run(...args);
      return code === 0 ? stdout.replace(/\n$/, '') : undefined;
    },
  };
  return git;
}
