// Lands one commit: merges it away from the user's files, has the result judged, and only then moves the user's branch.
import { UsageError } from '../../util/errors.ts';
import {
  commitTree,
  isAncestor,
  listChangedSubmodules,
  mergeTrees,
  readBranchTip,
} from '../../workspace/git/branches.ts';
import { fastForward, readCurrentBranch } from '../../workspace/git/checkout.ts';
import type { MergeContext } from './context.ts';
import type { BranchResult, BranchToMerge, MergeCheck } from './contract.ts';
import { judgeMerge } from './judge.ts';
import * as prompts from './prompts.ts';

/** How often a merge is made and checked anew because the user has committed meanwhile. */
const MAX_ATTEMPTS = 5;

/** A merge that conflicts or fails a check, which a model could fix. */
export interface BrokenMerge {
  base: string;
  /** The merged files, with any conflict markers. */
  merged: string;
  failedCheck?: MergeCheck;
}

export type Landing = Pick<BranchResult, 'status' | 'note' | 'commit' | 'conflicts'> & { broken?: BrokenMerge };

/** `incoming` is the branch's last commit, `tip`, or else a fixed merge of that. */
export async function land(
  branch: BranchToMerge,
  tip: string,
  incoming: string,
  context: MergeContext,
): Promise<Landing> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const landing = await tryLanding(branch, tip, incoming, context);
    if (landing) return landing;
  }
  return { status: 'left', note: prompts.keepsMoving(context.plan.target) };
}

/** The target's commit. It throws if the user has switched to another branch. */
export async function readBase({ git, plan }: MergeContext): Promise<string> {
  const base = (await readCurrentBranch(git)) === plan.target && (await readBranchTip(git, plan.target));
  if (!base) throw new UsageError(prompts.hasLeftTarget(plan.target));
  return base;
}

/** Returns nothing if the target has moved during the check. */
async function tryLanding(
  branch: BranchToMerge,
  tip: string,
  incoming: string,
  context: MergeContext,
): Promise<Landing | undefined> {
  const { git, plan, host, checker } = context;
  const base = await readBase(context);
  if (await isAncestor(git, incoming, base)) return { status: 'merged' };
  const result = await mergeTrees(git, base, incoming);
  if ('problem' in result) return { status: 'left', note: prompts.cannotMerge(result.problem) };
  const { tree, conflicts } = result;
  // The work is there under other commits, as after a squash or a cherry-pick. A fix may drop all of it on purpose.
  const addsNothing = !conflicts && incoming === tip && tree === (await git.read('rev-parse', `${base}^{tree}`));
  if (addsNothing) return { status: 'merged' };

  const merged = (await isAncestor(git, base, incoming))
    ? incoming
    : await commitTree(git, tree, [base, incoming], prompts.commitMessage(branch));
  if (conflicts) return { status: 'left', note: prompts.conflictsIn(conflicts), conflicts, broken: { base, merged } };

  const submodules = await listChangedSubmodules(git, base, merged);
  const missing = submodules.length ? (await checker.switchTo(merged)).filter((path) => submodules.includes(path)) : [];
  if (missing.length) return { status: 'left', note: prompts.lacksSubmodules(missing) };
  const failed = await judgeMerge({ branch, base, tip, merged }, context);
  if (failed) return { status: 'left', note: failed.why, broken: { base, merged, failedCheck: failed.check } };

  host.signal.throwIfAborted();
  const moved = await fastForward(git, plan.target, base, merged);
  if (moved.kind === 'moved') return undefined;
  if (moved.kind === 'refused') return { status: 'left', note: prompts.isInTheWay(moved.reason) };
  const notes = [!branch.check && prompts.UNCHECKED, submodules.length > 0 && prompts.updateSubmodules(submodules)];
  return { status: 'landed', commit: merged, note: notes.filter(Boolean).join(' ') || undefined };
}
