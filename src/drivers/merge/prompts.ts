// What the user, and the model that fixes a merge, are told.
import { type CommandEnd, describeEnd } from '../../core/workspace.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import type { BranchResult, BranchToMerge, MergeFix, MergePlan } from './contract.ts';

export const commitMessage = ({ branch, title, run }: BranchToMerge, fixedBy?: string): string =>
  [
    `Merge branch '${branch}'`,
    oneLine(title, 200),
    `The work of Longrein's run ${run}.${fixedBy ? ` Run ${fixedBy} fixed the merge.` : ''}`,
  ].join('\n\n');

export const fixTask = ({ branch, task }: BranchToMerge, target: string, { base, tip, problem }: MergeFix): string =>
  `The files here are the branch ${branch} (${tip}) merged into ${target} (${base}). Fix that merge, so that the work of both sides is kept and works together. Leave no conflict marker, and change nothing else. Do not commit, merge or switch branches: the harness takes the files as you leave them.

What is wrong: ${problem}

The branch was made for this task:
${task}`;

export const conflictsIn = (paths: string[]): string =>
  paths.length ? `It conflicts in ${formatList(paths, 20)}.` : 'It conflicts over a renamed directory.';

export const cannotMerge = (why: string): string => `Git cannot merge it (2.38 or later is needed): ${why}`;

export function checkFails(command: string, end: CommandEnd, isOwn: boolean, details: string): string {
  const whose = isOwn ? '' : ', which other work relies on,';
  return `\`${oneLine(command, 200)}\`${whose} fails on the merged result (${describeEnd(end)}).\n${details}`.trimEnd();
}

export const failsWithoutBranch = (target: string): string => `It fails on ${target} without this branch too.`;

export const losesTests = (command: string, tests: string): string =>
  `\`${oneLine(command, 200)}\` no longer runs some tests on the merged result.\n${tests}`;

export const lacksSubmodules = (paths: string[]): string =>
  `It needs commits that your submodules lack: ${formatList(paths, 5)}. Fetch them there.`;

export const updateSubmodules = (paths: string[]): string =>
  `It changes the submodule ${formatList(paths, 5)}: run "git submodule update".`;

export const isInTheWay = (gitsReason: string): string => `It passes, but git did not update your files: ${gitsReason}`;

export const keepsMoving = (target: string): string => `${target} got new commits during each check.`;

export const hasLeftTarget = (target: string): string =>
  `The checkout is no longer on ${target}. Switch back to it, and merge again.`;

export const comesAfter = (name: string): string => `It comes after ${name}, which has not landed.`;

export const GONE = 'There is no such branch in this repository any more.';
export const UNCHECKED = 'It has no check of its own; --verify gives one.';
export const MARKERS_LEFT = 'Conflict markers are left.';
export const ALL_ON_TARGET = 'Every finished branch is merged.';

export const fixed = (run: string, note: string): string => `Run ${run} fixed the merge. ${note}`.trimEnd();
export const notFixed = (problem: string, run: string, why: string): string =>
  `${problem}\nRun ${run} did not fix the merge. ${why}`;

export function summarize(results: readonly BranchResult[], { target, unfinished }: MergePlan): string {
  const count = (wanted: BranchResult['status']): number => results.filter(({ status }) => status === wanted).length;
  const others = [
    count('merged') && `${count('merged')} already merged`,
    count('left') && `${count('left')} left`,
    unfinished.length && `${unfinished.length} unfinished`,
  ];
  const landed = `${pluralize(count('landed'), 'branch', 'branches')} landed on ${target}`;
  return `${[landed, ...others.filter(Boolean)].join(', ')}.`;
}

export const waysOut = ({ source, mayFix }: MergePlan): string =>
  `Mend what is left, and run "longrein merge ${source}" again${mayFix ? '' : ', or add --fix to give it to a model'}.`;
