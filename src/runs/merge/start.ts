// Starts the run that lands a source's branches, and removes its worktree afterwards.
import type { RunHeader } from '../../core/journal.ts';
import type { RunState } from '../../core/state.ts';
import { isOnTarget, MERGE_DRIVER, mergePlanned, mergeState } from '../../drivers/merge/contract.ts';
import type { AppContext, LaunchOptions, RunHandle } from '../../runtime/contracts.ts';
import { resumeRun, startRun } from '../../runtime/launch.ts';
import { newRunId } from '../../runtime/plan.ts';
import { discardWorktree } from '../../runtime/workspace/worktree.ts';
import { BusyError, UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { findCheckoutProblem } from '../../workspace/git/checkout.ts';
import { listRunsInFolder, readRun, withLease } from '../runs.ts';
import { planMerge, settingsForMerge } from './plan.ts';
import type { MergeSource } from './source.ts';
import { withStartMarker } from './start-marker.ts';

interface EarlierMerge {
  header: RunHeader;
  state: RunState;
}

/** `options.settings` are the user's flags. With `mayFix`, a merge that stopped in the middle of a fix goes on. */
export async function startMerge(source: MergeSource, mayFix: boolean, options: LaunchOptions): Promise<RunHandle> {
  const app = { ...options.app, folder: source.folder };
  const earlier = await loadEarlierMerges(app);
  const problem = await findCheckoutProblem(source.git);
  if (problem) throw new UsageError(problem);
  for (const merge of earlier.filter(isLeftOver))
    await withLease(app, merge.header, async () => discardWorktree(app, merge.header.id));

  const ofSource = earlier.filter(({ state }) => mergeState(state).plan?.source === source.header.id);
  const stopped = ofSource.find((each) => holdsFix(each) && mergeState(each.state).plan?.target === source.target);
  if (mayFix && stopped) return withCleanUp(app, await resumeRun(stopped.header, undefined, { ...options, app }));

  const landed = ofSource.toReversed().flatMap(({ state }) => mergeState(state).results.filter(isOnTarget));
  const landedTips = new Map(landed.flatMap(({ name, tip }) => (tip ? [[name, tip] as const] : [])));
  const id = newRunId();
  const plan = await planMerge(app, source, { id, flags: options.settings, mayFix, landedTips });
  const settings = settingsForMerge(app, source, options.settings, mayFix);
  const input = { name: MERGE_DRIVER, events: [mergePlanned(plan)] };
  const task = `Merge run ${source.header.id} into ${source.target}.`;
  return withCleanUp(
    app,
    await withStartMarker(app, id, () => startRun(task, { ...options, app, id, settings }, input)),
  );
}

/** Newest first. It throws if one of them is at work. */
async function loadEarlierMerges(app: AppContext): Promise<EarlierMerge[]> {
  const merges: EarlierMerge[] = [];
  for (const header of (await listRunsInFolder(app)).filter(({ isAuxiliary }) => isAuxiliary)) {
    const { state, isLive } = await readRun(app, header, (run) => run);
    if (isLive) throw new BusyError(`Another merge, run ${header.id}, is at work here. Wait for it, or cancel it.`);
    merges.push({ header, state });
  }
  return merges;
}

const isOver = ({ ending }: Readonly<RunState>): boolean => ending?.outcome === 'done' || ending?.outcome === 'failed';

/** A model's work on a fix is in the merge's worktree, and nowhere else. */
const holdsFix = ({ header, state }: EarlierMerge): boolean => Boolean(mergeState(state).fix && statOf(header.folder));

const isLeftOver = (merge: EarlierMerge): boolean => Boolean(statOf(merge.header.folder)) && !holdsFix(merge);

function withCleanUp(app: AppContext, run: RunHandle): RunHandle {
  const finished = run.finished.then((state) => {
    if (isOver(state) && !holdsFix({ header: run.header, state })) discardWorktree(app, state.id);
    return state;
  });
  return { ...run, finished };
}
