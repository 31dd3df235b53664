// Opens the git guard of a sandboxed workspace, and tells the guard whenever a command or a check is running.

import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { GitGuard } from '../../core/git-guard.ts';
import type { RunHeader } from '../../core/journal.ts';
import type { Workspace } from '../../core/workspace.ts';
import { isInside } from '../../util/paths.ts';
import { findUserGitConfig } from '../../workspace/git-guard/control-files.ts';
import { type GuardedWorkspace, type OpenGitGuard, openGitGuard } from '../../workspace/git-guard/guard.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { findCheckoutRoot } from '../../workspace/sandbox/mounts.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';

interface GitGuardOptions {
  header: RunHeader;
  runFolder: string;
  /** Longrein's data directory. */
  data: string;
  /** The parent run's guard. If there is one, it is extended to this run, and the parent closes it. */
  inherited?: OpenGitGuard;
}

export function openRunGitGuard({ root, mounts, env, home }: SandboxSpec, options: GitGuardOptions): OpenGitGuard {
  const { header, runFolder, inherited } = options;
  const dataFolder = realpathSync(options.data);
  // The run's temporary directory and caches are not searched: the user's git can reach them only through a repository that
  // is searched.
  const writableMounts = mounts.flatMap(({ path, access }) =>
    access === 'rw' && !isInside(dataFolder, path) ? path : [],
  );
  const guarded: GuardedWorkspace = {
    roots: [root, ...writableMounts],
    outer: join(findCheckoutRoot(root), '.git'),
    mounts,
  };
  if (inherited) {
    inherited.extend(guarded);
    return { ...inherited, close() {} };
  }
  const users = findUserGitConfig(env, home);
  return openGitGuard({ ...guarded, runFolder, dataFolder, users, runStartedAt: header.createdAt });
}

export interface SuspendableWork extends Pick<GitGuard, 'beginWork'> {
  /** Tells the guard that no work is going on, until the returned function is called. */
  suspend(): () => void;
}

/** Keeps track of the work that has begun, so that what the user changes while it is suspended does not count as the run's. */
export function trackWork(guard: GitGuard): SuspendableWork {
  const active = new Set<{ end(): void }>();
  return {
    beginWork() {
      const work = { end: guard.beginWork() };
      active.add(work);
      return () => {
        active.delete(work);
        work.end();
      };
    },
    suspend() {
      for (const work of active) work.end();
      return () => {
        for (const work of active) work.end = guard.beginWork();
      };
    },
  };
}

/** For the guard, work goes on after a command has exited, for as long as any process is left in the sandbox. */
export function guardLauncher(launcher: Launcher, guard: Pick<GitGuard, 'beginWork'>): Launcher {
  let endLingeringWork: (() => void) | undefined;
  function setLingering(isLingering: boolean): void {
    if (isLingering) endLingeringWork ??= guard.beginWork();
    else {
      endLingeringWork?.();
      endLingeringWork = undefined;
    }
  }
  return {
    ...launcher,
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

/** For the guard, work goes on for as long as a clean room is open. */
export const guardCleanRooms =
  (open: Workspace['openCleanRoom'], guard: GitGuard): Workspace['openCleanRoom'] =>
  async (options) => {
    const room = await open(options);
    const endWork = guard.beginWork();
    return { ...room, close: () => room.close().finally(endWork) };
  };
