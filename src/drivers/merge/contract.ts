// What the rest of Longrein may know of a merge: the plan that starts it, and what became of each branch.
import * as z from 'zod';
import { defineEvent, stateSelector } from '../../core/feature.ts';

export const MERGE_DRIVER = 'merge';

const checkSchema = z.object({
  command: z.string(),
  setup: z.string().optional(),
  timeoutMs: z.number(),
  knownFailures: z.boolean(),
});
export type MergeCheck = z.infer<typeof checkSchema>;

const branchSchema = z.object({
  name: z.string(),
  branch: z.string(),
  title: z.string(),
  task: z.string(),
  /** The id of the run that did the work. */
  run: z.string(),
  /** The names of the branches that must land before it. */
  after: z.array(z.string()),
  check: checkSchema.optional(),
  /** The tests that proved the work on its own branch. */
  provingTests: z.array(z.string()),
  /** The model that fixes it, if that is not the merge's. */
  model: z.string().optional(),
  /** Its last commit when an earlier merge landed it. The branch may have been deleted since. */
  landedTip: z.string().optional(),
});
export type BranchToMerge = z.infer<typeof branchSchema>;

const resultSchema = z.object({
  name: z.string(),
  branch: z.string().optional(),
  /** `merged`: the target had the work already. `opened` and `open` say the same of a pull request. */
  status: z.enum(['landed', 'merged', 'left', 'unfinished', 'opened', 'open']),
  /** Why it has not landed, or what else the user should know. */
  note: z.string().optional(),
  tip: z.string().optional(),
  /** The target's commit once the branch had landed. */
  commit: z.string().optional(),
  conflicts: z.array(z.string()).optional(),
  /** The id of the run that was to fix it. */
  fixedBy: z.string().optional(),
  url: z.string().optional(),
});
export type BranchResult = z.infer<typeof resultSchema>;

const planSchema = z.object({
  /** The id of the run whose branches these are. */
  source: z.string(),
  /** The top directory of the user's checkout, and its branch. */
  checkout: z.string(),
  target: z.string(),
  mayFix: z.boolean(),
  /** The check of the source run as a whole. No branch may break it, even one that has a check of its own. */
  check: checkSchema.optional(),
  branches: z.array(branchSchema),
  unfinished: z.array(resultSchema),
});
export type MergePlan = z.infer<typeof planSchema>;

export const mergePlanned = defineEvent('merge/planned', planSchema);

export const branchSettled = defineEvent('merge/settled', resultSchema, ({ name, branch = name, status }) => {
  if (status === 'merged') return undefined;
  return status === 'landed' ? `Landed ${branch}.` : `Left ${branch}.`;
});

const fixSchema = z.object({
  name: z.string(),
  /** The two commits that are being merged. */
  base: z.string(),
  tip: z.string(),
  /** What conflicts or fails. */
  problem: z.string(),
  verify: z.string(),
  /** The merge commit with the fixed files, once there is one. */
  commit: z.string().optional(),
});
export type MergeFix = z.infer<typeof fixSchema>;

/** Recorded when the worktree is ready for the model, and again with the `commit`. */
export const fixAdvanced = defineEvent('merge/fix', fixSchema, ({ name, commit }) =>
  commit ? undefined : `A model is fixing the merge of ${name}.`,
);

export interface MergeState {
  plan?: MergePlan;
  /** In the order of the plan's branches. */
  results: BranchResult[];
  /** The fix that is under way. Until it has a commit, its work is only in the merge's worktree. */
  fix?: MergeFix;
}

export const mergeState = stateSelector<MergeState>(MERGE_DRIVER);

export const isOnTarget = ({ status }: BranchResult): boolean => status === 'landed' || status === 'merged';

const STATUS_WORDS: Record<BranchResult['status'], string> = {
  left: 'left',
  unfinished: 'unfinished',
  landed: 'landed',
  merged: 'already merged',
  opened: 'opened',
  open: 'already has a pull request',
};

/** Those that need the user come first. */
export function formatBranchResults(results: readonly BranchResult[]): string {
  const lines = Object.entries(STATUS_WORDS).flatMap(([wanted, words]) =>
    results
      .filter(({ status }) => status === wanted)
      .map(({ name, branch = name, note, url }) => {
        const details = [url, note].filter(Boolean).join(' ').replaceAll('\n', '\n  ');
        return `${branch}: ${words}${details ? `. ${details}` : ''}`;
      }),
  );
  return lines.join('\n');
}
