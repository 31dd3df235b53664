// Drives a merge: settles each branch in turn. What has landed is read from git, so no branch is merged twice.
import type { Conclusion } from '../../core/driver.ts';
import { type HookContext, stop } from '../../core/feature.ts';
import { findBranch, isAncestor } from '../../workspace/git/branches.ts';
import { openHostGit } from '../../workspace/git/host-git.ts';
import type { MergeContext } from './context.ts';
import { type BranchResult, type BranchToMerge, branchSettled, isOnTarget, type MergeState } from './contract.ts';
import { finishFix, prepareFix } from './fix.ts';
import { land, readBase } from './land.ts';
import * as prompts from './prompts.ts';
import { openCommitChecker } from './run-checks.ts';

export async function drive(driverContext: HookContext<MergeState>): Promise<Conclusion> {
  const { own, host } = driverContext;
  const { plan } = own;
  if (!plan) return stop('settings', 'A merge is started with "longrein merge RUN".');
  const git = openHostGit(plan.checkout, host.workspace.env);
  const checker = await openCommitChecker(host, plan.checkout);
  const context: MergeContext = { ...driverContext, plan, git, checker };

  for (const branch of plan.branches.slice(own.results.length)) {
    const result = await settle(branch, context);
    await host.record(branchSettled(result));
    if (result.commit) checker.keepOnly(result.commit);
  }
  const summary = prompts.summarize(own.results, plan);
  if (own.results.every(isOnTarget)) return { kind: 'done', answer: summary, reason: prompts.ALL_ON_TARGET };
  return stop('not-merged', `${summary} ${prompts.waysOut(plan)}`);
}

async function settle(planned: BranchToMerge, context: MergeContext): Promise<BranchResult> {
  const { own, git, plan } = context;
  const { name, landedTip } = planned;
  const found = await findBranch(git, planned.branch);
  const branch = { ...planned, branch: found?.branch ?? planned.branch };
  const tip = found?.tip;
  const identity = { name, branch: branch.branch, tip };

  const lastKnown = tip ?? landedTip;
  if (lastKnown && (await isAncestor(git, lastKnown, await readBase(context))))
    return { ...identity, tip: lastKnown, status: 'merged' };
  if (!tip) return { ...identity, status: 'left', note: prompts.GONE };
  const awaited = [...plan.unfinished, ...own.results].find(
    (result) => branch.after.includes(result.name) && !isOnTarget(result),
  );
  if (awaited) return { ...identity, status: 'left', note: prompts.comesAfter(awaited.name) };

  // A fix that was under way at a stop goes on, unless the branch has changed since.
  let fix = own.fix?.tip === tip ? own.fix : undefined;
  if (!fix) {
    const landing = await land(branch, tip, tip, context);
    if (!landing.broken || !plan.mayFix) return { ...identity, ...landing };
    fix = await prepareFix(branch, tip, landing, landing.broken, context);
  }
  return { ...identity, ...(await finishFix(branch, fix, context)) };
}
