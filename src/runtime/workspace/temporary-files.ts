// Deletes the sandbox's /tmp of a run and of its children, once no model can come back to it.
import { join } from 'node:path';
import { depthOf, isFinal } from '../../core/children.ts';
import type { RunState } from '../../core/state.ts';
import { listNames } from '../../formats/user-files.ts';
import { removeFolder } from '../../workspace/files/folders.ts';

/** `folder` is the run's directory in the data directory. A run that can be resumed keeps its files, and so does a conversation between its turns. */
export function removeTemporaryFiles({ id, ending, isAttended }: Readonly<RunState>, folder: string): void {
  const isOver = depthOf(id) ? isFinal(ending) : ending?.outcome === 'done' && !isAttended;
  if (!isOver) return;
  const children = listNames(join(folder, 'children')).map((name) => join(folder, 'children', name));
  for (const each of [folder, ...children]) {
    try {
      removeFolder(join(each, 'tmp'));
    } catch {
      // A container may leave files that the user cannot delete. That must not fail the run.
    }
  }
}
