// Running a program of this machine on the harness's own behalf, outside any sandbox. Never for what a model has written.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Workspace } from '../../core/workspace.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { lastLine } from '../../util/text.ts';
import { UNATTENDED } from './launcher.ts';
import { withTrustedPath } from './project-environment.ts';

const LONGEST_MS = 1_800_000;

/** Returns its stdout. A failure is thrown, with the last that it said. */
export async function runProgram(
  [program = '', ...args]: string[],
  { env, ...options }: { env: Workspace['env']; cwd?: string; signal?: AbortSignal },
): Promise<string> {
  try {
    const all = { ...options, env: { ...withTrustedPath(env), ...UNATTENDED }, timeout: LONGEST_MS, maxBuffer: 1e8 };
    return (await promisify(execFile)(program, args, all)).stdout.trim();
  } catch (error) {
    options.signal?.throwIfAborted();
    const why = codeOf(error) === 'ENOENT' ? 'it is not installed' : lastLine(messageOf(error), 300);
    throw new Error(`${program} failed: ${why}`);
  }
}
