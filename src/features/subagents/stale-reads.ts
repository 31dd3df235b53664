// Detects that a file which this run has read was since changed by another member of the team.

import { join, relative } from 'node:path';
import { isInside, statOf } from '../../util/paths.ts';
import type { TeamContext } from './state.ts';

const MAX_TRACKED_FILES = 200;

export interface StaleReadTracker {
  /** Note that the run has just read or written the file. */
  track(path: string, context: TeamContext): void;
  /** The tracked files that have changed. Each change is returned only once. */
  takeChanged(context: TeamContext): string[];
}

export function createStaleReadTracker(): StaleReadTracker {
  /** Each file's time and size, by its relative path. The file that was used longest ago comes first. */
  const stamps = new Map<string, string>();

  /** A subagent with a worktree watches the file in its parent's workspace, where the others' changes arrive. */
  function readStamp(name: string, { run }: TeamContext): string {
    const stats = statOf(join(run.terms?.member?.shared ?? run.folder, name));
    return `${stats?.mtimeMs} ${stats?.size}`;
  }

  return {
    track(path, context) {
      if (!isInside(context.run.folder, path)) return;
      const name = relative(context.run.folder, path);
      stamps.delete(name);
      stamps.set(name, readStamp(name, context));
      if (stamps.size > MAX_TRACKED_FILES) stamps.delete(stamps.keys().next().value ?? '');
    },

    takeChanged(context) {
      const changed: string[] = [];
      for (const [name, stamp] of stamps) {
        const current = readStamp(name, context);
        if (current === stamp) continue;
        stamps.set(name, current);
        changed.push(name);
      }
      return changed;
    },
  };
}
