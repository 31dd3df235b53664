// Takes a snapshot at the start and after each step, and separates the run's changes from those that others make
// meanwhile.
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { depthOf } from '../../core/children.ts';
import type { NewEvent } from '../../core/events.ts';
import { type HookContext, type HookResult, pause } from '../../core/feature.ts';
import { openCalls } from '../../core/state.ts';
import { statOf } from '../../util/paths.ts';
import { buildFilesReport } from './report.ts';
import { sideEffectEvents } from './side-effects.ts';
import { catchUpAfterResume, changeEventsAfter, takeFirstSnapshot, uncoveredNotices } from './snapshot-events.ts';
import {
  initial,
  isOnlyReading,
  jobsKept,
  reduce,
  rolledBack,
  sideEffectsFound,
  snapshotsLost,
  trackingStarted,
  type UndoState,
} from './state.ts';

type UndoContext = HookContext<UndoState>;

/**
 * The first snapshot starts processes and walks every directory. It begins after this delay, so that it does not hold
 * up the first request to the model, or earlier if a hook has to wait for it.
 */
const FIRST_SNAPSHOT_DELAY_MS = 25;

/** A period in which none of the run's commands is running, so that any change to a file is the user's. */
interface IdlePeriod {
  since: number;
  step: number;
  /** The state's count of actions when the period began. If that has grown, the period was not idle after all. */
  actionCount: number;
}

export const undo = defineBuiltin<UndoState>({
  name: 'changes',
  events: [trackingStarted, snapshotsLost, jobsKept, rolledBack, sideEffectsFound],
  initial,
  reduce,
  report: buildFilesReport,
  open: openUndo,
});

function openUndo(): FeatureInstance<UndoState> {
  /** The snapshots in progress, with the events that they yield. They must finish before anything may change a file. */
  let pendingSnapshots: Promise<NewEvent[]> = Promise.resolve([]);
  /** Lets the first snapshot begin. */
  let allowFirstSnapshot = (): void => {};
  let idle: IdlePeriod | undefined;
  let rootInode: number | undefined;

  function enqueueSnapshot(next: () => Promise<NewEvent[]>): void {
    pendingSnapshots = pendingSnapshots.then(async (events) => [...events, ...(await next())]);
    pendingSnapshots.catch(() => {}); // A failure is thrown in the hook that awaits the snapshot.
  }

  /** A workspace that has moved would look as if everything had been deleted. */
  function hasWorkspaceMoved({ host }: UndoContext): boolean {
    const inode = statOf(host.workspace.root)?.ino;
    rootInode ??= inode;
    return inode !== rootInode;
  }

  const pauseForMove = ({ host }: UndoContext): HookResult => ({
    verdict: pause(
      'moved',
      `The workspace ${host.workspace.root} has been moved, replaced or deleted. Move it back, and resume.`,
    ),
  });

  function snapshotRunChanges(context: UndoContext, isThorough = false): void {
    const { own, run, host } = context;
    const { snapshots, hasProcesses } = host.workspace;
    const step = run.snapshotStep;
    const isAlone = run.usesModelLoop && !depthOf(run.id) && Object.values(run.children).every(({ ending }) => ending);
    idle = isAlone && !hasProcesses() ? { since: Date.now(), step, actionCount: own.actionCount } : undefined;
    const by = isOnlyReading(run) ? 'outside' : 'run';
    enqueueSnapshot(() => snapshots.take({ step, by }, { isThorough }).then(() => []));
  }

  function snapshotUserChanges({ own, host }: UndoContext): void {
    const ended = idle;
    idle = undefined;
    if (ended?.actionCount !== own.actionCount) return;
    const { step, since } = ended;
    // The kernel takes file times from a clock that lags a little, hence the margin of 10 ms.
    enqueueSnapshot(() =>
      host.workspace.snapshots.take({ step, by: 'outside' }, { since: since - 10 }).then(uncoveredNotices),
    );
  }

  /** Waits for the snapshots in progress, and returns the events that the journal lacks. */
  async function awaitSnapshots({ own, host }: UndoContext): Promise<NewEvent[]> {
    const pending = pendingSnapshots;
    allowFirstSnapshot();
    // Several children can start at once. All of them wait, but only the first caller gets the events.
    pendingSnapshots = pending.then(
      () => [],
      () => [],
    );
    return [...(await pending), ...changeEventsAfter(host.workspace.snapshots, own.lastReportedSnapshot)];
  }

  async function beforeChange(context: UndoContext): Promise<HookResult> {
    if (hasWorkspaceMoved(context)) return pauseForMove(context);
    snapshotUserChanges(context);
    return { events: await awaitSnapshots(context) };
  }

  return {
    async onStart(context) {
      const { own, host } = context;
      rootInode ??= statOf(host.workspace.root)?.ino;
      if (own.isFollowed !== undefined) return { events: await catchUpAfterResume(context) };
      const firstSnapshotAllowed = new Promise<void>((resolve) => {
        allowFirstSnapshot = resolve;
      });
      enqueueSnapshot(() => firstSnapshotAllowed.then(() => takeFirstSnapshot(host.workspace.snapshots)));
      return {};
    },

    beforeAct(context, act) {
      // A harness command, such as the check, may write too. In a run of the model loop, one without a label only reads.
      const mayWrite = act.kind !== 'ask' && (act.label || !context.run.usesModelLoop);
      return mayWrite ? beforeChange(context) : undefined;
    },

    // Background jobs and checks can change files at any step, and a scan is cheap.
    beforeModel(context) {
      if (hasWorkspaceMoved(context)) return pauseForMove(context);
      const isBeforeFirstSnapshot = context.own.isFollowed === undefined;
      if (isBeforeFirstSnapshot) setTimeout(allowFirstSnapshot, FIRST_SNAPSHOT_DELAY_MS);
      const isStillIdle = idle?.actionCount === context.own.actionCount;
      if (!isStillIdle) snapshotRunChanges(context);
      if (isBeforeFirstSnapshot) return {};
      return { events: changeEventsAfter(context.host.workspace.snapshots, context.own.lastReportedSnapshot) };
    },

    prepareTool: (context, { readOnly }) => (readOnly ? undefined : beforeChange(context)),

    // The next call of the same reply may wait a long time for approval. A snapshot now keeps the user's edits during
    // that wait apart from the run's.
    afterTool(context, { readOnly }) {
      const { permission, ask } = context.run.settings;
      const mayAsk = permission === 'ask' || ask;
      if (readOnly || !openCalls(context.run).length || !mayAsk || hasWorkspaceMoved(context)) return {};
      snapshotRunChanges(context);
      return {};
    },

    beforeEnd: beforeChange,

    async onClose(context) {
      const { own, host } = context;
      const { snapshots } = host.workspace;
      if (hasWorkspaceMoved(context)) return { events: await awaitSnapshots(context) };
      snapshotUserChanges(context);
      const hasActed = own.lastActionStep > 0 && !isOnlyReading(context.run);
      snapshotRunChanges(context, hasActed);
      const [events, git] = await Promise.all([awaitSnapshots(context), hasActed ? snapshots.gitLosses() : []]);
      if (context.run.isAttended && host.workspace.hasProcesses()) events.push(jobsKept(null));
      return { events: [...events, ...sideEffectEvents(snapshots, git, own)] };
    },
  };
}
