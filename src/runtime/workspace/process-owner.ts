// What a process may assume about a run that it drives: about the run's processes, its children and its previous owner.
import { join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { RunReader } from '../../core/journal.ts';
import { statOf } from '../../util/paths.ts';
import { writeFileOnDeath } from '../../workspace/process/reaper.ts';

export interface ProcessOwner {
  /** The name with which the run's processes are marked. */
  name: string;
  /** The run's children are driven by other processes, and go on when this one stops. */
  isAlone?: boolean;
  /** The run may continue on another machine, which does not have this one's git objects. */
  travels?: boolean;
  /** When the last process that drove the run died, if it did. Changes to files up to then are the run's. */
  diedAt?: number;
  /** Arranges for the time of this process's death to be recorded, as the next owner's `diedAt`. Returns a cancel function. */
  watchForDeath?(): () => void;
}

/** On the user's machine one process drives a run and all its children, so only the top run watches for its death. */
export function localProcessOwner(id: string, { folders }: RunReader): ProcessOwner {
  const file = join(folders.tree, 'died');
  return {
    name: id,
    diedAt: statOf(file)?.mtimeMs,
    watchForDeath: depthOf(id) ? undefined : () => writeFileOnDeath(file),
  };
}
