// Launching commands as the user, with nothing around them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { messageOf } from '../core/errors.ts';
import type { CommandEnd, Workspace } from '../core/workspace.ts';
import { type Guard, startGuard } from './guard.ts';
import { type Launcher, SHELL, UNATTENDED } from './launcher.ts';

export function directLauncher(env: Workspace['env']): Launcher {
  let guard: Guard | undefined;
  return {
    async launch({ script, folder, pipe, mark: [variable, value] }) {
      guard ??= startGuard();
      const folderFile = `${script}.folder`;
      const shell = spawn('bash', ['-c', SHELL, 'bash', script, folderFile], {
        cwd: folder,
        env: { ...env, ...UNATTENDED, PWD: folder, [variable]: value },
        stdio: ['ignore', pipe.writeEnd, pipe.writeEnd],
        detached: true,
      });
      closeSync(pipe.writeEnd);
      const group = shell.pid;
      if (group === undefined) {
        const [error] = await once(shell, 'error');
        throw new Error(`bash could not be started in ${folder}: ${messageOf(error)}`);
      }
      guard.watch(group);

      function lingers(): boolean {
        guard?.forgetEmptyGroups();
        return guard?.groups.has(group ?? 0) === true;
      }
      const exited = once(shell, 'exit').then(([code, signal]) => {
        const end: CommandEnd = code === null ? { how: 'signalled', signal } : { how: 'exited', code };
        const left = existsSync(folderFile) ? readFileSync(folderFile, 'utf8').slice(0, -1) : undefined;
        rmSync(folderFile, { force: true });
        return { end, folder: left };
      });
      return { exited, lingers, end: (endMarked) => endMarked(lingers() ? [group] : []) };
    },

    groups: () => [...(guard?.groups ?? [])],

    async close() {
      guard?.close();
      guard = undefined;
    },
  };
}
