// What a killed run has changed since its last snapshot, found without taking its lease or recording anything.

import { join } from 'node:path';
import type { RunHeader } from '../core/journal.ts';
import { diffTrees, type FileChange, isFileChange, type Snapshots } from '../core/snapshots.ts';
import { undoState } from '../features/undo/contract.ts';
import { localProcessOwner } from '../runtime/workspace/process-owner.ts';
import { statOf } from '../util/paths.ts';
import type { StoredRun } from './runs.ts';

/** The time up to which changes on disk are the run's. Undefined unless the run has died with changes unsaved. */
export function unsavedUntil(header: RunHeader, { reader, state, isLive }: StoredRun): number | undefined {
  const { mayHaveUnsavedChanges, stoppedAt, lastEventAt } = undoState(state);
  if (isLive || !mayHaveUnsavedChanges || header.isRemote || header.isGuest) return undefined;
  return Math.max(stoppedAt ?? lastEventAt, localProcessOwner(header.id, reader).diedAt ?? 0);
}

/** As at a resume, the run's changes are those from before its death, and all deletions. */
export async function findUnsavedChanges(
  header: RunHeader,
  run: StoredRun,
  snapshots: Snapshots,
): Promise<FileChange[]> {
  const until = unsavedUntil(header, run);
  const count = snapshots.list().length;
  if (until === undefined || !count || !statOf(header.folder)) return [];
  const saved = new Map(snapshots.treeAt(count - 1));
  const isByRun = ({ path, after }: FileChange): boolean =>
    !after || Math.floor(statOf(join(header.folder, path))?.ctimeMs ?? 0) <= until;
  return diffTrees(saved, await snapshots.scan()).filter((change) => isFileChange(change) && isByRun(change));
}
