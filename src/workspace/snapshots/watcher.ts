// Watching a workspace's directories for changed paths. It works only on Linux, where the events of a command are
// queued by the time that it ends.
import { type FSWatcher, watch } from 'node:fs';

/** With more events than this, the kernel's queue may have overflowed, which Node does not report. */
const MAX_EVENTS = 4000;

export interface FolderWatcher {
  /** False on other systems, and once the system's limit on watches has been reached. */
  isAvailable(): boolean;
  /** `folder` is a path from the root. */
  watch(folder: string): void;
  watches(folder: string): boolean;
  unwatch(folder: string): void;
  /** The paths reported since the last call, or undefined if some may have been missed. */
  takeReported(): Set<string> | undefined;
  close(): void;
}

export function createFolderWatcher(root: string): FolderWatcher {
  const watchers = new Map<string, FSWatcher>();
  let reported = new Set<string>();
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
    isAvailable: () => isPossible,
    watch(folder) {
      if (!isPossible) return;
      try {
        const watcher = watch(`${root}/${folder}`, { persistent: false }, (_, name) => {
          events++;
          const prefix = folder ? `${folder}/` : '';
          if (events <= MAX_EVENTS) reported.add(prefix + (name ?? ''));
        });
        unwatch(folder);
        watchers.set(folder, watcher.on('error', close));
      } catch (error) {
        if (!(error instanceof Error && /ENOENT|EACCES/.test(error.message))) close();
      }
    },
    watches: (folder) => watchers.has(folder),
    unwatch,
    takeReported() {
      const taken = isPossible && events <= MAX_EVENTS ? reported : undefined;
      reported = new Set();
      events = 0;
      return taken;
    },
    close,
  };
}
