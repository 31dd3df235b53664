// Running git outside the sandbox, on repositories that a run may have changed. No program that they name may start.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { withTrustedPath } from '../../process/project-environment.ts';

export const GIT_TIMEOUT_MS = 300_000;
const NO_PROGRAMS_ARGS = ['--no-optional-locks', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

/**
 * Drops the variables that select a repository, which are set if a git hook started Longrein. It also forbids fetching.
 */
export function gitEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const choosesRepository = /^GIT_(?:DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|\w+_PATHSPECS)$/;
  const kept = Object.entries(withTrustedPath(env)).filter(([name]) => !choosesRepository.test(name));
  return { ...Object.fromEntries(kept), GIT_ALLOW_PROTOCOL: '', GIT_NO_REPLACE_OBJECTS: '1' };
}

export interface GitCallOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
}

export function startGit(
  args: string[],
  { cwd, env, input }: GitCallOptions,
): { stdout: ChildProcessWithoutNullStreams['stdout']; succeeded: Promise<boolean> } {
  const git = spawn('git', [...NO_PROGRAMS_ARGS, ...args], {
    cwd,
    env: gitEnvironment(env),
    timeout: GIT_TIMEOUT_MS,
    detached: true,
  });
  git.stdin.on('error', () => {}).end(input);
  git.stderr.resume();
  const succeeded = once(git, 'close').then(
    ([code]) => code === 0,
    () => false,
  );
  return { stdout: git.stdout.setEncoding('utf8'), succeeded };
}

/** Returns git's stdout, or undefined if git fails or is not installed. */
export async function gitOutput(args: string[], call: GitCallOptions): Promise<string | undefined> {
  const { stdout, succeeded } = startGit(args, call);
  const output = await text(stdout).catch(() => undefined);
  return (await succeeded) ? output : undefined;
}
