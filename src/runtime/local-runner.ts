// The runner that drives a run, and all its children, in this process.

import { notice } from '../core/events.ts';
import { couldNotStart } from '../features/worktree/contract.ts';
import { createReducers } from '../loop/recorder.ts';
import { killRunProcesses } from '../workspace/process/commands.ts';
import { requireUsableAgent } from './agents/checks.ts';
import { loadTotalSpend } from './children.ts';
import type { ChildPlan, LaunchOptions, PreparedRun, RunHandle, Runner, RunPlan, SessionOptions } from './contracts.ts';
import { isolatedBudget } from './isolated-budget.ts';
import { createModelOpener, modelsNamedIn, unknownPriceNotices } from './models.ts';
import { createOrResumeChild, createRun } from './opening.ts';
import { runOneTurn } from './session.ts';
import { type Budget, createBudget, withBudgetScope, withOwnHalt } from './tree-budget.ts';
import { addWorktree, discardWorktree } from './workspace/worktree.ts';

export const localRunner: Runner = {
  isLocal: true,

  async start(plan, options) {
    const { app } = options;
    const { begin, priceNotices } = await openModels(plan, options);
    await plan.input?.prepare?.(plan.settings);
    const startIn = (folder: string, ...notices: string[]): Promise<RunHandle> =>
      createRun(app, plan, { folder, notices: [...priceNotices, ...notices] }, begin);
    return plan.settings.worktree ? startInWorktree(plan, options, startIn) : startIn(app.folder);
  },

  async resume(plan, options) {
    const { header, writer, opening } = plan;
    // A crash may have left processes behind. Those of a session that still has the run are its own business.
    if (!writer.hasKeptScratch) await killRunProcesses({ run: header.id, scratch: writer.scratch });
    const { begin, priceNotices } = await openModels(plan, options);
    return begin({ ...plan, opening: [...opening, ...priceNotices.map(notice)] });
  },
};

/** Throws now for a wrong model or a missing key. `begin` drives a run with these models. */
async function openModels(
  { settings, extensions }: Pick<RunPlan, 'settings' | 'extensions'>,
  options: LaunchOptions,
): Promise<{ begin(run: PreparedRun): Promise<RunHandle>; priceNotices: string[] }> {
  const { app, session } = options;
  requireUsableAgent(settings, app.env);
  const model = await createModelOpener(settings, app, options.model);
  await model(settings.model); // Opening it now makes a missing key an error before the run exists.
  const sessionOptions: SessionOptions = { ...options, extensions, model, startChild };
  return {
    begin: (run) => (session ? session.turn(run, sessionOptions) : runOneTurn(run, sessionOptions)),
    priceNotices: await unknownPriceNotices(modelsNamedIn(settings, options.model), settings, app),
  };
}

/** A run that cannot start leaves no worktree and no branch, and neither does a Ctrl-C before it is on record. */
async function startInWorktree(
  { id, settings }: RunPlan,
  { app }: LaunchOptions,
  startIn: (folder: string, notice: string) => Promise<RunHandle>,
): Promise<RunHandle> {
  const discard = (): void => discardWorktree(app, id);
  process.once('exit', discard);
  try {
    const { folder, note } = await addWorktree(app, id, settings);
    const run = await startIn(folder, note);
    const finished = run.finished.then((state) => {
      if (couldNotStart(state)) discard();
      return state;
    });
    return { ...run, finished };
  } catch (error) {
    discard();
    throw error;
  } finally {
    process.off('exit', discard);
  }
}

function startChild(plan: ChildPlan): Promise<RunHandle> {
  const { options, parentLink, terms } = plan;
  return createOrResumeChild(plan, async (run) => {
    const loadOwnBudget = async (): Promise<Budget> =>
      createBudget(await loadTotalSpend(options.app.journal, run.state, createReducers(run.features)));
    let { tree } = parentLink;
    if (terms.apart) tree = isolatedBudget(tree, await loadOwnBudget(), terms.apart);
    if (terms.queued) tree = withOwnHalt(tree);
    if (terms.budgetScope) tree = withBudgetScope(tree, await loadOwnBudget(), terms.budgetScope);
    return runOneTurn(run, options, { ...parentLink, tree });
  });
}
