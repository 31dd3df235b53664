// Runs a program on the host for Longrein's own purposes, outside any sandbox. Never use it for anything that a model
// wrote.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Workspace } from '../../core/workspace.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { lastLine } from '../../util/text.ts';
import { UNATTENDED_ENV } from './launcher.ts';
import { withTrustedPath } from './project-environment.ts';

const PROGRAM_TIMEOUT_MS = 1_800_000;

/** Returns the program's stdout. On failure it throws, with the last line of the program's error output. */
export async function runProgram(
  [program = '', ...args]: string[],
  { env, ...options }: { env: Workspace['env']; cwd?: string; signal?: AbortSignal },
): Promise<string> {
  try {
    const execOptions = {
      ...options,
      env: { ...withTrustedPath(env), ...UNATTENDED_ENV },
      timeout: PROGRAM_TIMEOUT_MS,
      maxBuffer: 1e8,
    };
    return (await promisify(execFile)(program, args, execOptions)).stdout.trim();
  } catch (error) {
    options.signal?.throwIfAborted();
    const reason = codeOf(error) === 'ENOENT' ? 'it is not installed' : lastLine(messageOf(error), 300);
    throw new Error(`${program} failed: ${reason}`);
  }
}
