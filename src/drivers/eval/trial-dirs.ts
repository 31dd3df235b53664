// The folders of one trial, and what its sandboxes are shown of them and of the machine.
import { cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Isolation } from '../../core/children.ts';
import type { Mount, Workspace } from '../../core/workspace.ts';
import { namesIn, readText } from '../../formats/user-files.ts';
import type { JsonObject } from '../../util/json.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { repositoryOf } from '../../workspace/sandbox/mounts.ts';
import type { Script, Task } from './task.ts';

export interface Arena {
  work: string;
  home: string;
  /** Empties the workspace. It stays the same folder, and so the same project for memory. */
  clear(): void;
  /** A new, empty folder, which a command may write to. */
  logs(): Mount;
  /** A copy of the script's folder, and the script's path in it. */
  lend(script: Script, name: 'tests' | 'solution'): { mount: Mount; file: string };
  apart(mounts: Mount[]): Isolation;
  /** For a child of this trial. */
  settings: JsonObject;
}

export const folderFor = (workspace: Workspace, ...names: unknown[]): string =>
  join(workspace.worktreesDir, '.trials', digestOf(JSON.stringify(names)).slice(0, 8));

/** Without these no command could run. */
const isVital = (folder: string, { env }: Workspace): boolean =>
  ['/usr/bin', process.execPath, env.HOME ?? '/'].some((path) => isInside(folder, path));

export const canAlias = ({ workdir = '/app' }: Task, workspace: Workspace): boolean =>
  Boolean(workspace.sandbox?.aliases) &&
  /^\/[\w.-]+$/.test(workdir) &&
  ['/tests', '/logs', '/solution', workdir].every(
    (at) => !isVital(at, workspace) && !isInside(at, workspace.worktreesDir),
  );

/** A repository that holds the suite has its answers in its history too, and the user's own may have the finished work. */
export function hiddenFor(suite: string, workspace: Workspace): string[] {
  const repositories = [suite, workspace.root, workspace.worktreesDir].flatMap((folder) => repositoryOf(folder) ?? []);
  return [suite, ...repositories, ...repositories.map((git) => dirname(git))];
}

export function arenaAt(
  folder: string,
  task: Task,
  workspace: Workspace,
  { hidden, container }: { hidden: string[]; container?: { settings: JsonObject; workdir: string } },
): Arena {
  const [work, home] = [join(folder, 'work'), join(folder, 'home')];
  const hasAliases = container !== undefined || canAlias(task, workspace);
  const named = (mount: Mount, at: string): Mount => (hasAliases && at !== '/' ? { ...mount, at } : mount);
  const secrets = [...hidden, ...(task.hidden ?? [])].filter(statOf).map((path) => realpathSync(path));
  function fresh(name: string): string {
    removeFolder(join(folder, name));
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  }

  return {
    work,
    home,
    settings: container?.settings ?? {},
    clear() {
      mkdirSync(work, { recursive: true });
      for (const name of namesIn(work)) removeFolder(join(work, name));
    },
    logs() {
      const path = fresh('logs');
      mkdirSync(join(path, 'verifier'));
      return named({ path, access: 'rw' }, '/logs');
    },
    lend({ file }, name) {
      const path = fresh(name);
      cpSync(dirname(file), path, { recursive: true, verbatimSymlinks: true });
      const copy = join(path, basename(file));
      removeFolder(copy);
      writeFileSync(copy, readText(file), { mode: 0o755 }); // Bash takes no CRLF.
      return { mount: named({ path, access: 'rw' }, `/${name}`), file: copy };
    },
    apart: (mounts) => ({
      home,
      hidden: [...new Set(secrets)].filter((path) => !isVital(path, workspace)),
      mounts: [named({ path: work, access: 'rw' }, container?.workdir ?? task.workdir ?? '/app'), ...mounts],
    }),
  };
}
