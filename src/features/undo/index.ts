// Takes a snapshot at the start and after each step, and separates the run's changes from those that others make
// meanwhile.
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { depthOf } from '../../core/children.ts';
import type { NewEvent } from '../../core/events.ts';
import { type HookContext, type HookResult, pause } from '../../core/feature.ts';
import { openCalls } from '../../core/state.ts';
import { statOf } from '../../util/paths.ts';
import { afterBreak, newsAfter, takeFirst, uncoveredIn } from './news.ts';
import { reportOn } from './report.ts';
import { sideEffectsOf } from './side-effects.ts';
import { began, hadSideEffects, initial, lost, reduce, rolledBack, type UndoState } from './state.ts';

type UndoContext = HookContext<UndoState>;

/**
 * The first snapshot starts processes and walks every directory. It begins after this delay, so that it does not hold
 * up the first request to the model, or earlier if a hook has to wait for it.
 */
const SENT_AFTER_MS = 25;

/** A period in which none of the run's commands is running, so that any change to a file is the user's. */
interface IdleTime {
  since: number;
  step: number;
  /** The state's count of actions when the period began. If that has grown, the period was not idle after all. */
  actions: number;
}

export const undo = defineBuiltin<UndoState>({
  name: 'changes',
  events: [began, lost, rolledBack, hadSideEffects],
  initial,
  reduce,
  report: reportOn,
  open: openUndo,
});

function openUndo(): FeatureInstance<UndoState> {
  /** The snapshots in progress, with the events that they yield. They must finish before anything may change a file. */
  let taking: Promise<NewEvent[]> = Promise.resolve([]);
  /** Lets the first snapshot begin. */
  let release = (): void => {};
  let idle: IdleTime | undefined;
  let rootInode: number | undefined;

  function begin(next: () => Promise<NewEvent[]>): void {
    taking = taking.then(async (events) => [...events, ...(await next())]);
    taking.catch(() => {}); // A failure is thrown in the hook that awaits the snapshot.
  }

  /** A workspace that has moved would look as if everything had been deleted. */
  function hasMoved({ host }: UndoContext): boolean {
    const inode = statOf(host.workspace.root)?.ino;
    rootInode ??= inode;
    return inode !== rootInode;
  }

  const moved = ({ host }: UndoContext): HookResult => ({
    verdict: pause(
      'moved',
      `The workspace ${host.workspace.root} has been moved, replaced or deleted. Put it back, and resume.`,
    ),
  });

  function takeRunsChanges(context: UndoContext, isThorough = false): void {
    const { own, run, host } = context;
    const { snapshots, hasProcesses } = host.workspace;
    const step = run.snapshotStep;
    const isAlone = run.usesModelLoop && !depthOf(run.id) && Object.values(run.children).every(({ ending }) => ending);
    idle = isAlone && !hasProcesses() ? { since: Date.now(), step, actions: own.actions } : undefined;
    begin(() => snapshots.take({ step, by: 'run' }, { isThorough }).then(() => []));
  }

  function takeUsersChanges({ own, host }: UndoContext): void {
    const ended = idle;
    idle = undefined;
    if (ended?.actions !== own.actions) return;
    const { step, since } = ended;
    // The kernel takes file times from a clock that lags a little, hence the margin of 10 ms.
    begin(() => host.workspace.snapshots.take({ step, by: 'outside' }, { since: since - 10 }).then(uncoveredIn));
  }

  /** Waits for the snapshots in progress, and returns the events that the journal lacks. */
  async function settle({ own, host }: UndoContext): Promise<NewEvent[]> {
    const waited = taking;
    release();
    // Several children can start at once. All of them wait, but only the first caller gets the events.
    taking = waited.then(
      () => [],
      () => [],
    );
    return [...(await waited), ...newsAfter(host.workspace.snapshots, own.reported)];
  }

  async function beforeChange(context: UndoContext): Promise<HookResult> {
    if (hasMoved(context)) return moved(context);
    takeUsersChanges(context);
    return { events: await settle(context) };
  }

  return {
    async onStart(context) {
      const { own, host } = context;
      rootInode ??= statOf(host.workspace.root)?.ino;
      if (own.isFollowed !== undefined) return { events: await afterBreak(context) };
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      begin(() => released.then(() => takeFirst(host.workspace.snapshots)));
      return {};
    },

    beforeAct(context, act) {
      // A harness command, such as the check, may write too. In a run of the model loop, one without a label only reads.
      const mayWrite = act.kind !== 'ask' && (act.label || !context.run.usesModelLoop);
      return mayWrite ? beforeChange(context) : undefined;
    },

    // Background jobs and checks can change files at any step, and a scan is cheap.
    beforeModel(context) {
      if (hasMoved(context)) return moved(context);
      if (context.own.isFollowed === undefined) setTimeout(release, SENT_AFTER_MS);
      const isStillIdle = idle?.actions === context.own.actions;
      if (!isStillIdle) takeRunsChanges(context);
      return { events: newsAfter(context.host.workspace.snapshots, context.own.reported) };
    },

    prepareTool: (context, { readOnly }) => (readOnly ? undefined : beforeChange(context)),

    // The next call of the same reply may wait a long time for approval. A snapshot now keeps the user's edits during
    // that wait apart from the run's.
    afterTool(context, { readOnly }) {
      const { permission, ask } = context.run.settings;
      const mayAsk = permission === 'ask' || ask;
      if (readOnly || !openCalls(context.run).length || !mayAsk || hasMoved(context)) return {};
      takeRunsChanges(context);
      return {};
    },

    beforeEnd: beforeChange,

    async onClose(context) {
      const { own, host } = context;
      const { snapshots } = host.workspace;
      if (hasMoved(context)) return { events: await settle(context) };
      takeUsersChanges(context);
      const hasActed = own.actedAt > 0;
      takeRunsChanges(context, hasActed);
      const [events, git] = await Promise.all([settle(context), hasActed ? snapshots.gitLosses() : []]);
      return { events: [...events, ...sideEffectsOf(snapshots, git, own)] };
    },
  };
}
