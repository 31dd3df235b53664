// Takes a snapshot at the start and after each step, and tells the run's changes from those that someone else makes meanwhile.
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

const SENT_AFTER_MS = 25;

/** A time in which none of the run's commands is at work, so that whatever changes is the user's. */
interface IdleTime {
  since: number;
  step: number;
  /** The run's count of them when it began. */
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
  /** The snapshot under way. It must be finished before anything more may change a file. */
  let taking: Promise<NewEvent[]> = Promise.resolve([]);
  /** The first one starts processes and walks every folder, so it lets the first request go ahead, unless it is waited for. */
  let release = (): void => {};
  let idle: IdleTime | undefined;
  let rootInode: number | undefined;

  function begin(next: () => Promise<NewEvent[]>): void {
    taking = taking.then(async (events) => [...events, ...(await next())]);
    taking.catch(() => {}); // It is thrown where it is waited for.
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
    // The kernel stamps files by a clock that lags a little.
    begin(() => host.workspace.snapshots.take({ step, by: 'outside' }, { since: since - 10 }).then(uncoveredIn));
  }

  async function settle({ own, host }: UndoContext): Promise<NewEvent[]> {
    const waited = taking;
    release();
    // Children start side by side: the first gets the events, and all wait.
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
      hasMoved(context);
      if (own.isFollowed !== undefined) return { events: await afterBreak(context) };
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      begin(() => released.then(() => takeFirst(host.workspace.snapshots)));
      return {};
    },

    // A command of the harness's own, such as the check, may write too; in a model's run, one without a label only looks.
    beforeAct: (context, act) =>
      act.kind !== 'ask' && (act.label || !context.run.usesModelLoop) ? beforeChange(context) : undefined,

    // Background jobs and checks change files at any step, and a scan costs little.
    beforeModel(context) {
      if (hasMoved(context)) return moved(context);
      if (context.own.isFollowed === undefined) setTimeout(release, SENT_AFTER_MS);
      const isStillIdle = idle?.actions === context.own.actions;
      if (!isStillIdle) takeRunsChanges(context);
      return { events: newsAfter(context.host.workspace.snapshots, context.own.reported) };
    },

    prepareTool: (context, { readOnly }) => (readOnly ? undefined : beforeChange(context)),

    // The next call of the same reply may wait a long time for its approval.
    afterTool(context, { readOnly }) {
      const { permission, ask } = context.run.settings;
      if (readOnly || !openCalls(context.run).length || (permission !== 'ask' && !ask) || hasMoved(context)) return {};
      takeRunsChanges(context);
      return {};
    },

    beforeEnd: beforeChange,

    async onClose(context) {
      const { own, host } = context;
      const { snapshots } = host.workspace;
      if (hasMoved(context)) return { events: await settle(context) };
      takeUsersChanges(context);
      takeRunsChanges(context, own.actedAt > 0);
      const [events, git] = await Promise.all([settle(context), own.actedAt > 0 ? snapshots.gitLosses() : []]);
      return { events: [...events, ...sideEffectsOf(snapshots, git, own)] };
    },
  };
}
