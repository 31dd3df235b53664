// The paths in a workspace that the kernel has named as changed. Only Linux tells of a change before the next command can end.
import { type FSWatcher, watch } from 'node:fs';

/** The kernel's queue may have overflowed at more than this, which nobody would be told. */
const MAX_EVENTS = 4000;

export interface FolderWatcher {
  /** False on other systems, and once the system's limit on watches has been reached. */
  isPossible(): boolean;
  /** Folders are named by their path from the root. */
  watch(folder: string): void;
  watches(folder: string): boolean;
  unwatch(folder: string): void;
  /** The paths named since the last call. Nothing, if some may have been missed. */
  takeNamed(): Set<string> | undefined;
  close(): void;
}

export function createWatcher(root: string): FolderWatcher {
  const watchers = new Map<string, FSWatcher>();
  let named = new Set<string>();
  let events = 0;
  let isPossible = process.platform === 'linux';

  function close(): void {
    for (const watcher of watchers.values()) watcher.close();
    watchers.clear();
    isPossible = false;
  }

  function unwatch(folder: string): void {
    watchers.get(folder)?.close();
    watchers.delete(folder);
  }

  return {
    isPossible: () => isPossible,
    watch(folder) {
      if (!isPossible) return;
      try {
        const watcher = watch(`${root}/${folder}`, { persistent: false }, (_, name) => {
          if (++events <= MAX_EVENTS) named.add(folder ? `${folder}/${name ?? ''}` : (name ?? ''));
        });
        unwatch(folder);
        watchers.set(folder, watcher.on('error', close));
      } catch (error) {
        if (!(error instanceof Error && /ENOENT|EACCES/.test(error.message))) close();
      }
    },
    watches: (folder) => watchers.has(folder),
    unwatch,
    takeNamed() {
      const taken = isPossible && events <= MAX_EVENTS ? named : undefined;
      [named, events] = [new Set(), 0];
      return taken;
    },
    close,
  };
}
