// What a run needs on the disk of the machine that drives it, wherever its events are kept.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { depthOf, rootOf } from '../core/children.ts';
import type { Database, RunHeader, RunWriter } from '../core/journal.ts';
import { openCache } from './caches.ts';
import { DEFAULT_QUOTA, fileOutputs } from './outputs.ts';
import { openSnapshotFile } from './snapshot-file.ts';

export const SNAPSHOTS = 'snapshots.db';

export type LocalParts = Pick<RunWriter, 'folders' | 'owns' | 'outputs' | 'cache' | 'snapshotStore'> & {
  closeAll(): void;
};

/** A run's folder, from `runs`. */
export const placeOf = (id: string): string => (depthOf(id) ? join(rootOf(id), 'children', id) : id);

export const hashOf = (folder: string): string => createHash('sha1').update(folder).digest('hex');

export function localParts(
  home: string,
  { id, folder }: RunHeader,
  mask?: (text: string) => string,
  isWriter = false,
): LocalParts {
  const real = realpathSync(home);
  const tree = join(real, 'runs', rootOf(id));
  // What is kept of a workspace inside a tree's folder goes with the tree.
  const workspace = join(folder.startsWith(`${tree}/`) ? tree : real, 'folders', hashOf(folder));
  const folders = { run: join(real, 'runs', placeOf(id)), tree, workspace };
  const databases = new Map<string, Database>();
  const discarded: Database[] = [];

  function opened(path: string, open: (path: string) => Database): Database {
    const database = databases.get(path) ?? open(path);
    databases.set(path, database);
    return database;
  }
  const cacheAt = (path: string): Database =>
    openCache(path, () => {
      discarded.push(opened(path, cacheAt));
      databases.delete(path);
    });

  return {
    folders,
    owns: ownerOf(real),
    outputs: fileOutputs(join(folders.run, 'outputs'), DEFAULT_QUOTA, mask),
    cache: (name, scope) => opened(join(folders[scope], `${name}.db`), cacheAt),
    snapshotStore: () => opened(join(folders.workspace, SNAPSHOTS), (path) => openSnapshotFile(path, isWriter)),
    closeAll() {
      for (const database of [...databases.values(), ...discarded.splice(0)]) database.close();
      databases.clear();
    },
  };
}

const ownerOf =
  (home: string): RunWriter['owns'] =>
  (path) => {
    const inside = (path.startsWith(`${home}/`) ? path.slice(home.length + 1) : '').replace(
      /^(runs\/\w+)\/(?:children|folders)\/[\w-]+/,
      '$1',
    );
    if (!/^(?:runs|locks|folders|projects)\//.test(inside) || /^runs\/\w+\/(?:annex|work)\//.test(inside))
      return undefined;
    return /^locks\/|^\w+\/\w+\/(?:lease|[\w-]+\.db(?:-\w+)?)$/.test(inside) ? 'locked' : 'plain';
  };
