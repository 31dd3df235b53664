// What the model and the user are told when the git guard has removed git settings or hooks.
import type { GitRemoval } from '../../core/git-guard.ts';
import { formatList, oneLine } from '../../util/text.ts';

export const describeRemoval = ({ path, removed }: GitRemoval): string => oneLine(`${path} (${removed})`, 300);

export const removalsForModel = (removals: GitRemoval[]): string =>
  `These git settings or hooks were taken out again, since the user's git would run them outside the sandbox: ${formatList(removals.map(describeRemoval), 5)}. Pass settings with git -c, and try hooks in a repository under the temporary folder. If the task needs them installed, tell the user how to do that.`;

export function removalForUser(removal: GitRemoval): string {
  const what = describeRemoval(removal);
  if (removal.failure)
    return `Your git may run what the run wrote in ${what}, which could not be taken out: ${removal.failure}. Remove it before you use git there.`;
  return `Taken out of ${what}, since your git could run it outside the sandbox.${removal.keptAt ? ` The run's version is ${removal.keptAt}` : ''}`;
}
