// Gives a sandboxed workspace its git guard, and tells the guard whenever a command or a check is at work.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { GitGuard } from '../../core/git-guard.ts';
import type { RunHeader } from '../../core/journal.ts';
import type { Workspace } from '../../core/workspace.ts';
import { isInside } from '../../util/paths.ts';
import { usersGitOf } from '../../workspace/git-guard/control-files.ts';
import { type GuardedPlace, type OpenGitGuard, openGitGuard } from '../../workspace/git-guard/guard.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { topOfRepository } from '../../workspace/sandbox/mounts.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';

interface GuardContext {
  header: RunHeader;
  runFolder: string;
  data: string;
  /** The guard of the run above, which then serves this one too. */
  inherited?: OpenGitGuard;
}

export function gitGuardFor({ root, mounts, env, home }: SandboxSpec, context: GuardContext): OpenGitGuard {
  const { header, runFolder, inherited } = context;
  const dataFolder = realpathSync(context.data);
  // The run's temporary folder and caches are not searched: the user's git gets there only from a repository that is.
  const opened = mounts.flatMap(({ path, access }) => (access === 'rw' && !isInside(dataFolder, path) ? path : []));
  const place: GuardedPlace = { roots: [root, ...opened], outer: join(topOfRepository(root), '.git'), mounts };
  inherited?.extend(place);
  if (inherited) return { ...inherited, close() {} };
  const users = usersGitOf(env, home);
  return openGitGuard({ ...place, runFolder, dataFolder, users, runStartedAt: header.createdAt });
}

/** A command's work lasts until nothing that any command has started is left in the sandbox. */
export function guardedLauncher(launcher: Launcher, guard: GitGuard): Launcher {
  let endLingeringWork: (() => void) | undefined;
  function setLingering(isLingering: boolean): void {
    if (isLingering) endLingeringWork ??= guard.beginWork();
    else {
      endLingeringWork?.();
      endLingeringWork = undefined;
    }
  }
  return {
    groups: launcher.groups,
    async launch(launch) {
      const endWork = guard.beginWork();
      const shell = await launcher.launch(launch).catch((error) => {
        endWork();
        throw error;
      });
      const exited = shell.exited.then((exit) => {
        setLingering(!exit.wasLastProcess);
        endWork();
        return exit;
      });
      return { ...shell, exited };
    },
    async close() {
      await launcher.close();
      setLingering(false);
    },
  };
}

export const guardedCleanRooms =
  (open: Workspace['openCleanRoom'], guard: GitGuard): Workspace['openCleanRoom'] =>
  async (options) => {
    const room = await open(options);
    const endWork = guard.beginWork();
    return { ...room, close: () => room.close().finally(endWork) };
  };
