// Launches commands as the user, without a sandbox. A spare shell for the next command is started while the model is
// thinking.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, readFileSync, rmSync } from 'node:fs';
import type { CommandEnd, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { findProgram } from '../../util/paths.ts';
import { COMMAND_WRAPPER, type Launcher, UNATTENDED_ENV } from './launcher.ts';
import { withTrustedPath } from './project-environment.ts';
import { type Reaper, startReaper } from './reaper.ts';

/** The spare shell starts this long after a command, so that it does not delay the model request that follows. */
const SPARE_SHELL_DELAY_MS = 50;

/** A shell that waits for a command on stdin. It exits if stdin closes first, as happens when Longrein dies. */
const WAITING_SHELL_SCRIPT = `__hear() { for __field; do IFS= read -r -d '' "$__field" || exit; done; }
__hear __pipe __place __mark __script; exec </dev/null >"$__pipe" 2>&1
cd -- "$__place" && export "$__mark" || exit; unset OLDPWD; SECONDS=0; set -- "$__script" "$__script.folder"
${COMMAND_WRAPPER}`.replaceAll('\n', '; ');

export function createDirectLauncher(env: Workspace['env']): Launcher {
  const bash = findProgram('bash', withTrustedPath(env)) ?? 'bash';
  let reaper: Reaper | undefined;
  let spareShell: ChildProcess | undefined;
  let timer: NodeJS.Timeout | undefined;

  function spawnShell(): ChildProcess {
    const shell = spawn(bash, ['-c', WAITING_SHELL_SCRIPT, 'bash'], {
      argv0: 'bash',
      cwd: '/',
      env: { ...env, ...UNATTENDED_ENV },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    shell.on('error', () => {}).stdin?.on('error', () => {});
    return shell;
  }

  function takeShell(): ChildProcess {
    const shell = spareShell;
    spareShell = undefined;
    if (shell?.pid && shell.exitCode === null && !shell.signalCode) return shell;
    return spawnShell();
  }

  function scheduleSpareShell(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (reaper) spareShell ??= spawnShell();
    }, SPARE_SHELL_DELAY_MS).unref();
  }

  return {
    async launch({ script, folder, pipe, mark: [variable, value] }) {
      clearTimeout(timer);
      const shell = takeShell();
      reaper ??= startReaper();
      const group = shell.pid;
      if (group === undefined) {
        closeSync(pipe.writeEnd);
        const [error] = await once(shell, 'error');
        throw new Error(`bash could not be started: ${messageOf(error)}`);
      }
      reaper.watch(group);
      shell.stdin?.write([pipe.path, folder, `${variable}=${value}`, script, ''].join('\0'));

      function hasLiveProcesses(): boolean {
        reaper?.forgetEmptyGroups();
        return reaper?.groups.has(group ?? 0) === true;
      }
      const exited = once(shell, 'exit').then(([code, signal]) => {
        closeSync(pipe.writeEnd);
        scheduleSpareShell();
        const end: CommandEnd = code === null ? { how: 'signalled', signal } : { how: 'exited', code };
        const folderFile = `${script}.folder`;
        const finalFolder = existsSync(folderFile) ? readFileSync(folderFile, 'utf8').slice(0, -1) : undefined;
        rmSync(folderFile, { force: true });
        return { end, folder: finalFolder };
      });
      return { exited, hasLiveProcesses, end: (endMarked) => endMarked(hasLiveProcesses() ? [group] : []) };
    },

    groups: () => [...(reaper?.groups ?? [])],

    async close() {
      clearTimeout(timer);
      spareShell?.kill('SIGKILL');
      reaper?.close();
      reaper = undefined;
      spareShell = undefined;
    },
  };
}
