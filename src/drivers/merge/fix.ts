// Gives a merge that conflicts or fails to a model, as a checked run on the merged files.
import { shellQuote } from '../../util/shell.ts';
import { commitTree } from '../../workspace/git/branches.ts';
import { openGitRepository } from '../../workspace/git/repository.ts';
import type { MergeContext } from './context.ts';
import { type BranchResult, type BranchToMerge, fixAdvanced, type MergeFix } from './contract.ts';
import { type BrokenMerge, type Landing, land } from './land.ts';
import * as prompts from './prompts.ts';

/** The arguments of a search for the conflict markers of just this merge. A file may hold others on purpose. */
const searchForMarkers = ({ base, tip }: Pick<MergeFix, 'base' | 'tip'>): string[] => [
  'grep',
  '-lE',
  `^(<{7,} ${base}|>{7,} ${tip})`,
];

/** Puts the merged files in the worktree, and records what the model is to do. */
export async function prepareFix(
  branch: BranchToMerge,
  tip: string,
  { note = '', conflicts }: Landing,
  { base, merged, failedCheck }: BrokenMerge,
  { host, run, checker }: MergeContext,
): Promise<MergeFix> {
  await checker.switchTo(merged);
  // The set-up may fail for the very fault that the model is to fix. It runs again before the result lands.
  await openGitRepository(host, run.id).asSetup(() => checker.setUp(branch.check ?? failedCheck));

  const noMarkers = conflicts && `! git ${searchForMarkers({ base, tip }).map(shellQuote).join(' ')} -- :/`;
  const commands = [...new Set([noMarkers, branch.check?.command, failedCheck?.command])].flatMap((each) => each ?? []);
  // The newline ends a comment at the end of a command.
  const verify = commands.length > 1 ? commands.map((command) => `(${command}\n)`).join(' && ') : commands.join('');
  const fix = { name: branch.name, base, tip, problem: note, verify };
  await host.record(fixAdvanced(fix));
  return fix;
}

/** Runs the fix, or goes on with it after a stop. Its result lands only as any other commit would. */
export async function finishFix(
  branch: BranchToMerge,
  fix: MergeFix,
  context: MergeContext,
): Promise<Landing & Pick<BranchResult, 'fixedBy'>> {
  const { host, run, plan, git } = context;
  const { name, base, tip, problem, verify } = fix;
  const child = await host.tree.run({
    key: `fix ${name} ${base} ${tip}`,
    task: prompts.fixTask(branch, plan.target, fix),
    terms: { label: `fix ${name}` },
    settings: {
      verify,
      model: branch.model,
      knownFailures: branch.check?.knownFailures,
      reviews: run.settings.reviews,
    },
  });
  const fixedBy = child.id;
  const leave = (why: string) => ({ status: 'left' as const, fixedBy, note: prompts.notFixed(problem, fixedBy, why) });
  if (child.outcome !== 'done') return leave(child.reason);

  let { commit } = fix;
  if (!commit) {
    const files = await openGitRepository(host, run.id).snapshot();
    commit = await commitTree(git, files, [base, tip], prompts.commitMessage(branch, fixedBy));
    await host.record(fixAdvanced({ ...fix, commit }));
  }
  if (await git.tryRead(...searchForMarkers(fix), commit)) return leave(prompts.MARKERS_LEFT);
  const landing = await land(branch, tip, commit, context);
  const { status, note = '' } = landing;
  return status === 'left' ? leave(note) : { ...landing, fixedBy, note: prompts.fixed(fixedBy, note) };
}
