// What the steps of a merge are given.
import type { HookContext } from '../../core/feature.ts';
import type { HostGit } from '../../workspace/git/host-git.ts';
import type { MergePlan, MergeState } from './contract.ts';
import type { CommitChecker } from './run-checks.ts';

export interface MergeContext extends HookContext<MergeState> {
  plan: MergePlan;
  /** Git in the user's checkout. */
  git: HostGit;
  checker: CommitChecker;
}
