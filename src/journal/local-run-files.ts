// The files that a run needs on the machine that drives it, wherever its events are stored: outputs, caches and
// snapshots.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { depthOf, rootOf } from '../core/children.ts';
import type { Database, RunHeader, RunWriter } from '../core/journal.ts';
import { openCache } from './caches.ts';
import { recordedFolderOf } from './header.ts';
import { createFileOutputs, DEFAULT_QUOTA } from './outputs.ts';
import { openSnapshotDatabase } from './snapshot-database.ts';

export const SNAPSHOTS_FILE = 'snapshots.db';

export type LocalRunFiles = Pick<RunWriter, 'folders' | 'owns' | 'outputs' | 'cache' | 'snapshotStore'> & {
  closeAll(): void;
};

/** The path of a run's directory, relative to `runs`. */
export const runFolderOf = (id: string): string => (depthOf(id) ? join(rootOf(id), 'children', id) : id);

export const folderHash = (folder: string): string => createHash('sha1').update(folder).digest('hex');

export function openLocalRunFiles(
  home: string,
  header: RunHeader,
  mask?: (text: string) => string,
  isWriter = false,
): LocalRunFiles {
  const { id } = header;
  const folder = recordedFolderOf(header);
  const real = realpathSync(home);
  const tree = join(real, 'runs', rootOf(id));
  // The data of a workspace that lies inside the top-level run's directory, such as a worktree, is deleted with that
  // run.
  const workspace = join(folder.startsWith(`${tree}/`) ? tree : real, 'folders', folderHash(folder));
  const folders = { run: join(real, 'runs', runFolderOf(id)), tree, workspace };
  const databases = new Map<string, Database>();
  const discarded: Database[] = [];

  function openOnce(path: string, open: (path: string) => Database): Database {
    const database = databases.get(path) ?? open(path);
    databases.set(path, database);
    return database;
  }
  const openCacheAt = (path: string): Database =>
    openCache(path, () => {
      discarded.push(openOnce(path, openCacheAt));
      databases.delete(path);
    });

  return {
    folders,
    owns: (path) => classifyDataPath(real, path),
    outputs: createFileOutputs(join(folders.run, 'outputs'), DEFAULT_QUOTA, mask),
    cache: (name, scope) => openOnce(join(folders[scope], `${name}.db`), openCacheAt),
    snapshotStore: () =>
      openOnce(join(folders.workspace, SNAPSHOTS_FILE), (path) => openSnapshotDatabase(path, isWriter)),
    closeAll() {
      for (const database of [...databases.values(), ...discarded.splice(0)]) database.close();
      databases.clear();
    },
  };
}

/**
 * Whether `path` is part of Longrein's own data. `locked` means a database or a lock file, on which a process may hold a
 * lock. The worktrees in `annex` and `work` belong to the runs that work in them.
 */
function classifyDataPath(home: string, path: string): ReturnType<RunWriter['owns']> {
  if (!path.startsWith(`${home}/`)) return undefined;
  // The directory of a child run, or of a workspace within the run, is laid out like the run's own.
  const inside = path.slice(home.length + 1).replace(/^(runs\/\w+)\/(?:children|folders)\/[\w-]+/, '$1');
  if (!/^(?:runs|locks|folders|projects)\//.test(inside)) return undefined;
  if (/^runs\/\w+\/(?:annex|work)\//.test(inside)) return undefined;
  return /^locks\/|^\w+\/\w+\/(?:lease|[\w-]+\.db(?:-\w+)?)$/.test(inside) ? 'locked' : 'plain';
}
