// The user's own checkout: whether it can take a merge, and the one step that changes it.
import { join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import { formatList } from '../../util/text.ts';
import { failureOf, type HostGit, WITHOUT_HOOKS } from './host-git.ts';

/** The files by which git remembers an operation that the user has begun. */
const OPERATIONS = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

/** Undefined if HEAD is detached. */
export const readCurrentBranch = async (git: HostGit): Promise<string | undefined> =>
  (await git.read('branch', '--show-current')) || undefined;

/** Why nothing should be merged into the checkout now. Untracked files are no reason, since none is ever overwritten. */
export async function findCheckoutProblem(git: HostGit): Promise<string | undefined> {
  const gitDir = await git.read('rev-parse', '--absolute-git-dir');
  const [, operation] = Object.entries(OPERATIONS).find(([file]) => statOf(join(gitDir, file))) ?? [];
  if (operation) return `A ${operation} is in progress in the checkout. Finish it or abort it first.`;
  const status = await git.read('status', '--porcelain', '-z', '--no-renames', '-uno', '--ignore-submodules');
  const paths = status.split('\0').flatMap((entry) => entry.slice(3) || []);
  if (!paths.length) return undefined;
  return `The checkout is dirty, with uncommitted changes to ${formatList(paths, 5)}. Commit or stash them first.`;
}

const HAS_MOVED = 75;

/** The shell collects git's output, so that git does not die of a closed pipe if Longrein is killed. */
const FAST_FORWARD = `[ "$(git symbolic-ref -q HEAD)" = "refs/heads/$1" ] && [ "$(git rev-parse HEAD)" = "$2" ] || exit ${HAS_MOVED}
to=$3
shift 3
output=$(git "$@" merge --quiet --ff-only --no-squash --no-autostash --no-overwrite-ignore "$to" 2>&1) && exit
printf '%s' "$output" >&2
exit 1`;

export type FastForward = { kind: 'done' | 'moved' } | { kind: 'refused'; reason: string };

/**
 * Moves `branch` and its files from the commit `from` to its descendant `to`. Git refuses if a file of the user's is in
 * the way. Once begun, the step runs to its end even if Longrein is killed, so the checkout is never half updated.
 */
export async function fastForward(git: HostGit, branch: string, from: string, to: string): Promise<FastForward> {
  const result = await git.runProgram(['sh', '-c', FAST_FORWARD, 'sh', branch, from, to, ...WITHOUT_HOOKS], {
    detached: true,
    env: { GIT_REFLOG_ACTION: 'longrein merge' },
  });
  if (result.code === 0) return { kind: 'done' };
  return result.code === HAS_MOVED ? { kind: 'moved' } : { kind: 'refused', reason: failureOf(result) };
}
