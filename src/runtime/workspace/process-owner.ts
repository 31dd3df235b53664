// What a process may assume of a run that it drives: of its processes, its children, and the process that had it before.
import { join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { RunReader } from '../../core/journal.ts';
import { statOf } from '../../util/paths.ts';
import { markDeath } from '../../workspace/process/reaper.ts';

export interface ProcessOwner {
  /** What the run's processes are known by. */
  name: string;
  /** Its children go on without it. */
  isAlone?: boolean;
  /** It may go on on another machine, which does not have this one's git objects. */
  travels?: boolean;
  /** If the last process died: up to when changes to the files are its work. */
  diedAt?: number;
  /** Have the moment of this process's death noted for the next one. Returns what calls that off. */
  watchForDeath?(): () => void;
}

/** On the user's machine one process has the whole tree, and so its runs all die at once. */
export function localProcessOwner(id: string, { folders }: RunReader): ProcessOwner {
  const file = join(folders.tree, 'died');
  return { name: id, diedAt: statOf(file)?.mtimeMs, watchForDeath: depthOf(id) ? undefined : () => markDeath(file) };
}
