// Calling the shell functions of `steps.sh`, `worktree-steps.sh` and `task-steps.sh`.
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { shellQuote } from '../../util/shell.ts';
import { loadShellScript } from '../package-files.ts';

/** Calls the function `name` in `folder`, and returns its stdout. A failure is thrown. */
export type RunGitStep = (folder: string, name: string, args?: string[], input?: string) => Promise<string>;

export const gitStepCommand = (name: string, args: string[]): string =>
  ['eval "$GIT_STEPS";', name, ...args.map(shellQuote)].join(' ');

/**
 * The environment that the shell functions need. `GIT_STEPS` is their own source, and `FOLDER` is where they run.
 * `DEFAULT_IGNORE_FILE` applies if git's config names no global ignore file, and `LEFT_ALONE` is a file of rules for
 * paths that must stay ignored.
 */
export function gitStepEnv(
  folder: string,
  { env, tmp, worktreesDir }: Pick<Workspace, 'env' | 'tmp' | 'worktreesDir'>,
): Record<string, string> {
  return {
    DEFAULT_IGNORE_FILE: env.XDG_CONFIG_HOME ? join(env.XDG_CONFIG_HOME, 'git/ignore') : '',
    GIT_STEPS: ['steps', 'worktree-steps', 'task-steps'].map((name) => loadShellScript(`git/${name}.sh`)).join(''),
    FOLDER: folder,
    SCRATCH: tmp,
    LEFT_ALONE: join(worktreesDir, '.left-alone'),
  };
}

/** Steps print names and contents as base64, so that masking secrets and cleaning up output cannot alter them. */
export const decodeBase64 = (text: string): string => Buffer.from(text, 'base64').toString();
export const nonEmptyLines = (text: string): string[] => text.split('\n').filter(Boolean);
/** A list of paths for a step's stdin: separated by NUL, in base64. */
export const encodePaths = (paths: string[]): string =>
  Buffer.from(paths.map((path) => `${path}\0`).join('')).toString('base64');
