// The changes to files that the inspector shows: those of the whole run or of one step, each with a masked patch.

import type { RunHeader } from '../core/journal.ts';
import { maskFileText, settingsFileKind } from '../core/secrets/settings-files.ts';
import { changeKindOf, type FileChange, isFileChange } from '../core/snapshots.ts';
import { undoState } from '../features/undo/contract.ts';
import type { StoredRun } from '../runs/runs.ts';
import { changesBetween, combineChanges } from '../runs/snapshot-steps.ts';
import { findUnsavedChanges } from '../runs/unsaved-changes.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { statOf } from '../util/paths.ts';
import type { FileDiff } from '../views/overview.ts';
import { formatReadablePatch } from '../workspace/snapshots/patch.ts';

/** A list of files comes with this much of their patches. The page asks for each of the others when it is opened. */
const MAX_INLINE_CHARS = 300_000;
const MAX_INLINE_FILES = 200;

export interface ChangeReader {
  /** Without `step`, the changes from the start of the run to its last step. */
  list(step?: number): Promise<FileChange[]>;
  diffs(step?: number): Promise<FileDiff[]>;
  diffOf(change: FileChange): FileDiff;
}

export async function readChanges<T>(
  app: AppContext,
  header: RunHeader,
  run: StoredRun,
  use: (changes: ChangeReader) => Promise<T>,
): Promise<T> {
  const { reader, state } = run;
  await reader.fetch?.();
  const snapshots = openRunSnapshots(app, header, reader, settingsOf(state));
  if (statOf(header.folder)) app.masker.scan(header.folder);
  const snapshotsByStep = new Map<number, number[]>();
  for (const { step, by, number } of snapshots.list())
    if (by === 'run' && step) snapshotsByStep.set(step, [...(snapshotsByStep.get(step) ?? []), number]);

  function savedChanges(step?: number): FileChange[] {
    if (step !== undefined) return (snapshotsByStep.get(step) ?? []).flatMap((number) => snapshots.changesIn(number));
    return snapshots.list().length ? changesBetween(snapshots, state, 0, state.snapshotStep) : [];
  }

  async function list(shownStep?: number): Promise<FileChange[]> {
    // If children do a run's work, all of that is its step 1.
    const step = shownStep === undefined || state.readsMessages ? shownStep : 1;
    const hasLastAction = step === undefined || step === undoState(state).lastActionStep;
    const unsaved = hasLastAction ? await findUnsavedChanges(header, run, snapshots) : [];
    return combineChanges([...savedChanges(step).filter(isFileChange), ...unsaved]);
  }

  function diffOf(change: FileChange): FileDiff {
    const { path } = change;
    const patch =
      settingsFileKind(path) === 'secrets'
        ? '… It may hold secrets, so only "longrein diff" shows it.'
        : app.masker.all(maskFileText(path, formatReadablePatch(change, snapshots)));
    return { path, change: changeKindOf(change), patch };
  }

  async function diffs(step?: number): Promise<FileDiff[]> {
    let room = MAX_INLINE_CHARS;
    return (await list(step)).map((change, index) => {
      const diff = room > 0 && index < MAX_INLINE_FILES ? diffOf(change) : undefined;
      room -= diff?.patch?.length ?? 0;
      return diff && room >= 0 ? diff : { path: change.path, change: changeKindOf(change) };
    });
  }

  return use({ list, diffs, diffOf }).finally(snapshots.close);
}
