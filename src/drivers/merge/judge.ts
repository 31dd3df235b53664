// Judges a merged commit: the branch's own check must pass on it, and no check of what has landed before may break.
import { type CheckOutcome, checkPasses, compareRuns, type LostTest, statusById } from '../../checks/compare-runs.ts';
import { formatFailingTests, formatLostTests } from '../../checks/prompts.ts';
import { succeeded } from '../../core/workspace.ts';
import type { MergeContext } from './context.ts';
import { type BranchToMerge, isOnTarget, type MergeCheck } from './contract.ts';
import * as prompts from './prompts.ts';
import { keyOfCheck } from './run-checks.ts';

const MAX_OUTPUT_BYTES = 1500;
const SINCE = 'before the merge';

/** `merged` is the result of merging the branch's last commit, `tip`, into the target's, `base`. */
export interface TrialMerge {
  branch: BranchToMerge;
  base: string;
  tip: string;
  merged: string;
}

export interface FailedMergeCheck {
  check: MergeCheck;
  why: string;
}

/** Returns the first check that does not hold, if any. */
export async function judgeMerge(trial: TrialMerge, context: MergeContext): Promise<FailedMergeCheck | undefined> {
  const { checker, plan } = context;
  const checks = listChecks(trial.branch, context);
  // All the baselines come first, so that the worktree changes commits only once.
  for (const check of checks) await checker.measure(trial.base, check, `Checking ${plan.target}`);
  for (const check of checks) {
    const why = await findFailure(check, trial, context);
    if (why) return { check, why };
  }
  return undefined;
}

function listChecks(branch: BranchToMerge, { plan, own }: MergeContext): MergeCheck[] {
  const landed = new Set(own.results.filter(isOnTarget).map(({ name }) => name));
  const earlier = plan.branches.filter(({ name }) => landed.has(name)).map(({ check }) => check);
  const byKey = new Map<string, MergeCheck>();
  for (const check of [branch.check, plan.check, ...earlier])
    if (check && !byKey.has(keyOfCheck(check))) byKey.set(keyOfCheck(check), check);
  return [...byKey.values()];
}

async function findFailure(check: MergeCheck, trial: TrialMerge, context: MergeContext): Promise<string | undefined> {
  const { checker, host, plan } = context;
  const before = await checker.measure(trial.base, check, `Checking ${plan.target}`);
  const now = await checker.measure(trial.merged, check, `Checking with ${trial.branch.name}`);
  const comparison = compareRuns(before, now);
  const isOwn = check === trial.branch.check;
  const passedBefore = checkPasses(before, before, compareRuns(before, before), check.knownFailures);

  // Another task's check that was failing already is not this branch's fault, unless it now fails more tests.
  const passes = checkPasses(before, now, comparison, check.knownFailures);
  if (isOwn || passedBefore ? !passes : comparison.broken.length > 0) {
    const details = [
      formatFailingTests(now.report, comparison, SINCE) || host.outputs.excerpt(now.ref, { limit: MAX_OUTPUT_BYTES }),
      !succeeded(before.end) && prompts.failsWithoutBranch(plan.target),
    ];
    return prompts.checkFails(now.command, now.end, isOwn, details.filter(Boolean).join('\n'));
  }
  const lost = await findLostTests(check, comparison.lost, now, trial, context);
  return lost.length ? prompts.losesTests(check.command, formatLostTests(lost, SINCE)) : undefined;
}

/**
 * The tests of either side that do not run on the merged commit. Those that the branch itself has removed or renamed do
 * not count, since its own run was judged for that.
 */
async function findLostTests(
  check: MergeCheck,
  lostFromTarget: LostTest[],
  now: CheckOutcome,
  { branch, base, tip }: TrialMerge,
  { checker, git }: MergeContext,
): Promise<LostTest[]> {
  const runsNow = runsIn(now);
  const lacksProof = check === branch.check && !branch.provingTests.every(runsNow);
  if (!lostFromTarget.length && !lacksProof) return [];

  const onBranch = await checker.measure(tip, check, `Checking ${branch.name} alone`);
  const lostFromBranch = compareRuns(onBranch, now).lost;
  const start = await git.read('merge-base', base, tip);
  const runsAtStart = runsIn(await checker.measure(start, check, `Checking the start of ${branch.name}`));
  const runsOnBranch = runsIn(onBranch);
  const lost = [
    ...lostFromTarget.filter(({ id }) => runsOnBranch(id) || !runsAtStart(id)),
    ...lostFromBranch.filter(({ id }) => !runsAtStart(id)),
  ];
  return [...new Map(lost.map((test) => [test.id, test])).values()];
}

function runsIn({ report }: CheckOutcome): (id: string) => boolean {
  const statuses = statusById(report);
  return (id) => statuses.has(id) && statuses.get(id) !== 'skipped';
}
