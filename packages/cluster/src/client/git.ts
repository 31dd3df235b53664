// Running git on the user's machine, with the repository's hooks and file monitor turned off.

import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { runProgram } from '../../../../src/workspace/process/run-program.ts';

export const git = ({ env }: Pick<AppContext, 'env'>, cwd: string, ...args: string[]): Promise<string> =>
  runProgram(['git', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', ...args], { cwd, env });

/** Like `git`, but a failure gives an empty string. */
export const tryGit = (app: AppContext, cwd: string, ...args: string[]): Promise<string> =>
  git(app, cwd, ...args).catch(() => '');
