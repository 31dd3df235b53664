// Going back to a run's earlier files. Only the run's own changes are taken back.

import { dirname, join } from 'node:path';
import { refuseChild } from '../core/children.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import { type GitLoss, isFileChange, isFolder, type Snapshots } from '../core/snapshots.ts';
import type { RunState } from '../core/state.ts';
import { undoState } from '../features/undo/contract.ts';
import { sideEffectEvents } from '../features/undo/side-effects.ts';
import { changeEventsAfter, snapshotMissedChanges } from '../features/undo/snapshot-events.ts';
import { jobsKept, rolledBack, type UndoState } from '../features/undo/state.ts';
import type { Recorder } from '../loop/recorder.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { requireLocal } from '../runtime/launch.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { localProcessOwner } from '../runtime/workspace/process-owner.ts';
import { settingsOf } from '../settings/settings.ts';
import { StorageError, UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { formatList } from '../util/text.ts';
import { planRollback, type RollbackPlan } from './rollback-plan.ts';
import { withLease } from './runs.ts';
import { snapshotAtStep, snapshotBeforeNextStep } from './snapshot-steps.ts';

export interface RollbackOptions {
  /** The step at whose end the files were as wanted, or `undo` for the state before the last rollback. */
  to: number | 'undo';
  /** Continue despite conflicts, which loses someone else's edits of those files, and despite damaged contents. */
  force?: boolean;
  /** Keep what was done between that step and the next. */
  afterBreak?: boolean;
  /**
   * Selects paths, relative to the run's directory. By default all files are restored, and also what git repositories
   * have lost.
   */
  isChosen?(path: string): boolean;
  isDryRun?: boolean;
  /** Leave a conversation's background jobs running, as a dry run always does. */
  keepsJobs?: boolean;
  /** Sees what is about to be done, while the lease is held. It returns the plan to carry out, or throws to do nothing. */
  confirm?(plan: RollbackPlan, gitLosses: GitLoss[]): RollbackPlan;
}

export type RollbackResult =
  | { kind: 'conflict'; paths: string[]; plan: RollbackPlan }
  | {
      kind: 'done';
      plan: RollbackPlan;
      /** The files that have been changed. None in a dry run. */
      paths: string[];
      /** Of the plan's changes, those that could not be written. */
      failed: string[];
      /**
       * What the run has made that stays: ignored output, and folders that hold such files, a repository or the user's.
       */
      leftBehind: string[];
      /** Every path that could not be restored, for whatever reason. */
      uncovered: string[];
      git: { restored: GitLoss[]; failed: GitLoss[] };
    };

export function rollBack(app: AppContext, header: RunHeader, options: RollbackOptions): Promise<RollbackResult> {
  refuseChild(header, 'rolled back');
  requireLocal(app, header, 'rolled back');
  const sparesSession = options.isDryRun || options.keepsJobs;
  return withLease(app, header, (writer, recorder) => rollBackWithLease(app, header, options, writer, recorder), {
    sparesSession,
  });
}

async function rollBackWithLease(
  app: AppContext,
  header: RunHeader,
  options: RollbackOptions,
  writer: RunWriter,
  recorder: Recorder,
): Promise<RollbackResult> {
  const { to, force, isDryRun, isChosen = () => true } = options;
  const { state } = recorder;
  const { folder: root } = header;
  if (!statOf(root)?.isDirectory())
    throw new UsageError(`The run's folder, ${root}, is gone. Move it back; or make it again, and pass --force.`);
  const snapshots = openRunSnapshots(app, header, writer, settingsOf(state));
  try {
    // Called for its errors: a step without a usable snapshot is refused before anything is recorded.
    snapshotAtStep(snapshots, state, to === 'undo' ? state.snapshotStep : to);
    const currentUndoState = (): Readonly<UndoState> => undoState(state);
    await snapshotMissedChanges(
      { snapshots, diedAt: localProcessOwner(header.id, writer).diedAt },
      currentUndoState(),
      state.snapshotStep,
    );
    const whole = planRollback({ snapshots, root, number: findTargetSnapshot(snapshots, state, options), isChosen });
    const gitLosses = to === 'undo' ? [] : await findGitLossesOfRun(snapshots, currentUndoState(), options);
    const plan = options.confirm?.(whole, gitLosses) ?? whole;
    if (plan.conflicts.length && !force) return { kind: 'conflict', paths: plan.conflicts, plan };
    if (plan.damaged.length && !force)
      throw new StorageError(
        `Nothing was rolled back, because what the snapshots hold of these is damaged: ${formatList(plan.damaged, 20)}. With --force the others are restored.`,
      );

    const unrestorable = [...plan.lost, ...plan.damaged, ...plan.leftInPlace];
    if (isDryRun)
      return {
        kind: 'done',
        plan,
        paths: [],
        failed: [],
        leftBehind: plan.leftAsOutput,
        uncovered: unrestorable,
        git: { restored: gitLosses, failed: [] },
      };

    const entries = new Map<string, string | undefined>();
    // A path that has gone from the work to the ignored files, or back, has two changes, of which one is a removal.
    for (const { path, after } of plan.changes) entries.set(path, after ?? entries.get(path));
    const written = await snapshots.restoreAndTake(entries, plan.movedFrom, {
      step: state.snapshotStep,
      by: 'rollback',
    });
    // A folder stays while it holds ignored files, or the user's.
    const mayStay = new Set(
      plan.changes.flatMap(({ path, before }) => (isFolder(before) && !entries.get(path) ? path : [])),
    );
    const failed = written.failed.filter((path) => !mayStay.has(path));

    // A repository whose folder the user has removed since is not brought back.
    const wanted = gitLosses.filter(({ folder }) => statOf(join(root, folder)));
    const failedInGit = await snapshots.restoreGit(wanted);
    const restored = wanted.filter((loss) => !failedInGit.includes(loss));
    const stillLost = (currentUndoState().sideEffects?.git ?? gitLosses).filter(
      (loss) => !restored.some((each) => isSameLoss(each, loss)),
    );
    const paths = written.changes.filter(isFileChange).map(({ path }) => path);
    recorder.add(
      ...changeEventsAfter(snapshots, currentUndoState().lastReportedSnapshot),
      ...sideEffectEvents(snapshots, stillLost, currentUndoState()),
      rolledBack({
        to: to === 'undo' ? 'before the last rollback' : `step ${to}`,
        files: paths.length,
        names: formatList(paths, 20),
      }),
    );
    if (writer.hasKeptScratch) recorder.add(jobsKept(null));
    return {
      kind: 'done',
      plan,
      paths,
      failed,
      leftBehind: [
        ...plan.leftAsOutput,
        ...written.failed.filter((path) => mayStay.has(path) && !mayStay.has(dirname(path))),
      ],
      uncovered: [...unrestorable, ...failed],
      git: { restored, failed: failedInGit },
    };
  } finally {
    await snapshots.close();
  }
}

function findTargetSnapshot(
  snapshots: Snapshots,
  state: Readonly<RunState>,
  { to, afterBreak }: RollbackOptions,
): number {
  if (to !== 'undo') return afterBreak ? snapshotBeforeNextStep(snapshots, to) : snapshotAtStep(snapshots, state, to);
  const lastRollback = snapshots.list().findLast(({ by }) => by === 'rollback');
  if (!lastRollback) throw new UsageError(`Run ${state.id} has not been rolled back.`);
  return lastRollback.number - 1;
}

const isSameLoss = (a: GitLoss, b: GitLoss): boolean => a.folder === b.folder && a.kind === b.kind && a.name === b.name;

/**
 * What the user has deleted since the run ended stays deleted. A killed run has recorded no losses, so all of them
 * count as its own.
 */
async function findGitLossesOfRun(
  snapshots: Snapshots,
  { mayHaveUnsavedChanges, sideEffects }: Readonly<UndoState>,
  { isChosen }: RollbackOptions,
): Promise<GitLoss[]> {
  const recorded = sideEffects?.git ?? [];
  const isOfRun = (loss: GitLoss): boolean =>
    mayHaveUnsavedChanges ||
    loss.kind === 'repository' ||
    recorded.some((each) => isSameLoss(each, loss) || (each.kind === 'repository' && each.folder === loss.folder));
  return (await snapshots.gitLosses()).filter(
    (loss) => isOfRun(loss) && (!isChosen || isChosen(join(loss.folder, '.git'))),
  );
}
