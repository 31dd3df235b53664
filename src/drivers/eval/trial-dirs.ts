// The directories of one trial, and which of them and of the machine its sandboxes can see.

import { cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Isolation } from '../../core/children.ts';
import type { Mount, Workspace } from '../../core/workspace.ts';
import { listNames, readText } from '../../formats/user-files.ts';
import type { JsonObject } from '../../util/json.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { findGitCommonDir } from '../../workspace/sandbox/mounts.ts';
import type { EvalTask, TaskScript } from './task.ts';

export interface TrialDirs {
  /** The workspace. */
  work: string;
  /** Takes the place of the data directory, and holds the trial's memory. */
  home: string;
  /** Empties the workspace. Its path stays the same, so memory still treats it as the same project. */
  clearWorkspace(): void;
  /** Creates an empty directory for logs, which a command may write to. */
  createLogs(): Mount;
  /** Copies the script's directory. Returns the mount of the copy and the script's path in it. */
  copyScript(script: TaskScript, name: 'tests' | 'solution'): { mount: Mount; file: string };
  /** The isolation of a child run that sees the workspace and `mounts`. */
  isolation(mounts: Mount[]): Isolation;
  /** The settings for every child run of the trial: those of its container, if it has one. */
  settings: JsonObject;
}

export const trialDirFor = (workspace: Workspace, ...names: unknown[]): string =>
  join(workspace.worktreesDir, '.trials', digestOf(JSON.stringify(names)).slice(0, 8));

/** Whether `folder` contains something that every command needs, so that it cannot be hidden or mounted over. */
const isEssential = (folder: string, { env }: Workspace): boolean =>
  ['/usr/bin', process.execPath, env.HOME ?? '/'].some((path) => isInside(folder, path));

/** Whether the sandbox can provide the container paths that a task expects, such as /tests and /app. */
export const canUseContainerPaths = ({ workdir = '/app' }: EvalTask, workspace: Workspace): boolean =>
  Boolean(workspace.sandbox?.aliases) &&
  /^\/[\w.-]+$/.test(workdir) &&
  ['/tests', '/logs', '/solution', workdir].every(
    (at) => !isEssential(at, workspace) && !isInside(at, workspace.worktreesDir),
  );

/**
 * The directories to hide from every trial. A repository that holds the suite has the answers in its history, and the
 * user's own repository may have the finished work.
 */
export function findHiddenDirs(suite: string, workspace: Workspace): string[] {
  const repositories = [suite, workspace.root, workspace.worktreesDir].flatMap(
    (folder) => findGitCommonDir(folder) ?? [],
  );
  return [suite, ...repositories, ...repositories.map((git) => dirname(git))];
}

export function createTrialDirs(
  folder: string,
  task: EvalTask,
  workspace: Workspace,
  { hidden, container }: { hidden: string[]; container?: { settings: JsonObject; workdir: string } },
): TrialDirs {
  const work = join(folder, 'work');
  const home = join(folder, 'home');
  const hasContainerPaths = container !== undefined || canUseContainerPaths(task, workspace);
  const withContainerPath = (mount: Mount, at: string): Mount =>
    hasContainerPaths && at !== '/' ? { ...mount, at } : mount;
  const hiddenPaths = [...hidden, ...(task.hidden ?? [])].filter(statOf).map((path) => realpathSync(path));
  function recreateDir(name: string): string {
    removeFolder(join(folder, name));
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  }

  return {
    work,
    home,
    settings: container?.settings ?? {},
    clearWorkspace() {
      mkdirSync(work, { recursive: true });
      for (const name of listNames(work)) removeFolder(join(work, name));
    },
    createLogs() {
      const path = recreateDir('logs');
      mkdirSync(join(path, 'verifier'));
      return withContainerPath({ path, access: 'rw' }, '/logs');
    },
    copyScript({ file }, name) {
      const path = recreateDir(name);
      cpSync(dirname(file), path, { recursive: true, verbatimSymlinks: true });
      const copy = join(path, basename(file));
      removeFolder(copy);
      writeFileSync(copy, readText(file), { mode: 0o755 }); // `readText` removes the CRLFs that bash would reject.
      return { mount: withContainerPath({ path, access: 'rw' }, `/${name}`), file: copy };
    },
    isolation: (mounts) => ({
      home,
      hidden: [...new Set(hiddenPaths)].filter((path) => !isEssential(path, workspace)),
      mounts: [
        withContainerPath({ path: work, access: 'rw' }, container?.workdir ?? task.workdir ?? '/app'),
        ...mounts,
      ],
    }),
  };
}
