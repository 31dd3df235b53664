// Translating a tree's paths between this machine and the database.
//
// A tree's directory has another path on each machine. Stored text calls it /cluster/ID, and each worker substitutes
// its own.
import { join } from 'node:path';

export interface TreePaths {
  /** This machine's replica of the tree's directory. */
  folder: string;
  /** What stored text calls that directory. */
  storedFolder: string;
  toStored(text: string): string;
  toLocal(text: string): string;
}

/** A client only displays paths, so it leaves the stored ones as they are. */
export function createTreePaths(home: string, tree: string, isWorker: boolean): TreePaths {
  const folder = join(home, 'runs', tree);
  const storedFolder = `/cluster/${tree}`;
  const replace = (text: string, from: string, to: string): string =>
    isWorker ? text.replaceAll(from, () => to) : text;
  return {
    folder,
    storedFolder,
    toStored: (text) => replace(text, folder, storedFolder),
    toLocal: (text) => replace(text, storedFolder, folder),
  };
}
