// Launching commands as the user, with nothing around them. The shell for the next one is started while the model thinks.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, readFileSync, rmSync } from 'node:fs';
import type { CommandEnd, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { findProgram } from '../../util/paths.ts';
import { type Launcher, SHELL, UNATTENDED } from './launcher.ts';
import { withTrustedPath } from './project-environment.ts';
import { type Guard, startGuard } from './reaper.ts';

/** By then the request that follows a command has been sent. */
const STAND_BY_AFTER_MS = 50;

/** It is told where to run what on stdin, and leaves if that ends first, as it does when Longrein dies. */
const WAITING_SHELL = `__hear() { for __field; do IFS= read -r -d '' "$__field" || exit; done; }
__hear __pipe __place __mark __script; exec </dev/null >"$__pipe" 2>&1
cd -- "$__place" && export "$__mark" || exit; unset OLDPWD; SECONDS=0; set -- "$__script" "$__script.folder"
${SHELL}`.replaceAll('\n', '; ');

export function directLauncher(env: Workspace['env']): Launcher {
  const bash = findProgram('bash', withTrustedPath(env)) ?? 'bash';
  let guard: Guard | undefined;
  let standing: ChildProcess | undefined;
  let timer: NodeJS.Timeout | undefined;

  function newShell(): ChildProcess {
    const shell = spawn(bash, ['-c', WAITING_SHELL, 'bash'], {
      argv0: 'bash',
      cwd: '/',
      env: { ...env, ...UNATTENDED },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    shell.on('error', () => {}).stdin?.on('error', () => {});
    return shell;
  }

  function takeShell(): ChildProcess {
    const shell = standing?.pid && standing.exitCode === null && !standing.signalCode ? standing : newShell();
    standing = undefined;
    return shell;
  }

  function standBySoon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (guard) standing ??= newShell();
    }, STAND_BY_AFTER_MS).unref();
  }

  return {
    async launch({ script, folder, pipe, mark: [variable, value] }) {
      clearTimeout(timer);
      const shell = takeShell();
      guard ??= startGuard();
      const group = shell.pid;
      if (group === undefined) {
        closeSync(pipe.writeEnd);
        const [error] = await once(shell, 'error');
        throw new Error(`bash could not be started: ${messageOf(error)}`);
      }
      guard.watch(group);
      shell.stdin?.write([pipe.path, folder, `${variable}=${value}`, script, ''].join('\0'));

      function lingers(): boolean {
        guard?.forgetEmptyGroups();
        return guard?.groups.has(group ?? 0) === true;
      }
      const exited = once(shell, 'exit').then(([code, signal]) => {
        closeSync(pipe.writeEnd);
        standBySoon();
        const end: CommandEnd = code === null ? { how: 'signalled', signal } : { how: 'exited', code };
        const folderFile = `${script}.folder`;
        const left = existsSync(folderFile) ? readFileSync(folderFile, 'utf8').slice(0, -1) : undefined;
        rmSync(folderFile, { force: true });
        return { end, folder: left };
      });
      return { exited, lingers, end: (endMarked) => endMarked(lingers() ? [group] : []) };
    },

    groups: () => [...(guard?.groups ?? [])],

    async close() {
      clearTimeout(timer);
      standing?.kill('SIGKILL');
      guard?.close();
      guard = standing = undefined;
    },
  };
}
