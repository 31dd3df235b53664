// Runs checks on commits, in the merge's one worktree, and never the same check twice on the same commit.
import { type CheckRun, EMPTY_TEST_REPORT, runCheck } from '../../checks/run-check.ts';
import type { Host } from '../../core/host.ts';
import { succeeded } from '../../core/workspace.ts';
import { openScratchWorktree } from '../../workspace/git/scratch-worktree.ts';
import { activateProjectScript } from '../../workspace/process/project-environment.ts';
import type { MergeCheck } from './contract.ts';

export interface CommitChecker {
  /** Puts the commit's files in the worktree. Returns the submodules whose commits are missing. */
  switchTo(commit: string): Promise<string[]>;
  /** Runs the check's set-up, if it has one, on the worktree as it is. Returns its result if it failed. */
  setUp(check: MergeCheck | undefined): Promise<CheckRun | undefined>;
  /** If the set-up fails, its result stands for the check's. */
  measure(commit: string, check: MergeCheck, label: string): Promise<CheckRun>;
  /** Frees the results for every other commit. */
  keepOnly(commit: string): void;
}

export const keyOfCheck = ({ command, setup }: MergeCheck): string => JSON.stringify([command, setup]);

export async function openCommitChecker(host: Host, checkout: string): Promise<CommitChecker> {
  const worktree = await openScratchWorktree(host.workspace, checkout);
  const results = new Map<string, CheckRun>();
  /** The commit and the set-up that the worktree is ready with. Checks that share both run one after the other. */
  let readyFor: string | undefined;

  async function runOn(commit: string, check: MergeCheck, label: string): Promise<CheckRun> {
    const wanted = JSON.stringify([commit, check.setup]);
    if (readyFor !== wanted) {
      await checker.switchTo(commit);
      const failure = await checker.setUp(check);
      if (failure) return failure;
      readyFor = wanted;
    }
    return runCheck(host, { command: check.command, timeoutMs: check.timeoutMs, label });
  }

  const checker: CommitChecker = {
    switchTo(commit) {
      readyFor = undefined;
      return worktree.switchTo(commit);
    },
    async setUp(check) {
      if (!check?.setup) return undefined;
      const room = await host.workspace.openCleanRoom({ showsOriginal: true });
      const options = { timeoutMs: check.timeoutMs, label: 'Setting up', room, prelude: activateProjectScript() };
      const result = await host.run(check.setup, options).finally(room.close);
      return succeeded(result.end) ? undefined : { ...result, command: check.setup, report: EMPTY_TEST_REPORT };
    },
    async measure(commit, check, label) {
      const key = `${commit} ${keyOfCheck(check)}`;
      const result = results.get(key) ?? (await runOn(commit, check, label));
      results.set(key, result);
      return result;
    },
    keepOnly(commit) {
      for (const key of results.keys()) if (!key.startsWith(commit)) results.delete(key);
    },
  };
  return checker;
}
