// Finds branches and merges commits, in git's database alone: no file of any checkout is touched.
import { failureOf, type HostGit } from './host-git.ts';

export const readBranchTip = (git: HostGit, branch: string): Promise<string | undefined> =>
  git.tryRead('rev-parse', '--quiet', '--verify', `refs/heads/${branch}^{commit}`);

export const isAncestor = async (git: HostGit, ancestor: string, commit: string): Promise<boolean> =>
  (await git.tryRead('merge-base', '--is-ancestor', ancestor, commit)) !== undefined;

/** Follows a branch that has been renamed, by git's note in its reflog. Undefined if the branch has been deleted. */
export async function findBranch(git: HostGit, name: string): Promise<{ branch: string; tip: string } | undefined> {
  const tip = await readBranchTip(git, name);
  if (tip) return { branch: name, tip };
  const note = `--grep-reflog=Branch: renamed refs/heads/${name} to `;
  const entry = await git.tryRead('log', '-1', '--walk-reflogs', '--branches', '--fixed-strings', note, '--format=%gD');
  const branch = entry?.replace(/^refs\/heads\//, '').replace(/@\{[^{]*$/, '');
  const renamedTip = branch && (await readBranchTip(git, branch));
  return branch && renamedTip ? { branch, tip: renamedTip } : undefined;
}

/** With `conflicts`, the tree's files hold conflict markers that are labelled with the two commits' ids. */
export type MergedTree = { tree: string; conflicts?: string[] } | { problem: string };

export async function mergeTrees(git: HostGit, ours: string, theirs: string): Promise<MergedTree> {
  const result = await git.run('merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs);
  const [tree, ...conflicts] = result.stdout.split('\0').filter(Boolean);
  if (!tree) return { problem: failureOf(result) };
  return result.code === 0 ? { tree } : { tree, conflicts };
}

/** The commit is the user's, or Longrein's if git knows no user. */
export async function commitTree(git: HostGit, tree: string, parents: string[], message: string): Promise<string> {
  const hasIdentity = await git.tryRead('-c', 'user.useConfigOnly=true', 'var', 'GIT_COMMITTER_IDENT');
  const identity = hasIdentity ? [] : ['-c', 'user.name=Longrein', '-c', 'user.email=longrein@localhost'];
  const parentOptions = parents.flatMap((parent) => ['-p', parent]);
  return git.read(...identity, 'commit-tree', `${tree}^{tree}`, ...parentOptions, '-m', message.replaceAll('\0', ''));
}

/** The submodules whose commits differ between the two commits. */
export async function listChangedSubmodules(git: HostGit, from: string, to: string): Promise<string[]> {
  const changes = await git.read('diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to);
  return [...changes.matchAll(/:(\d+) (\d+) [^\0]*\0([^\0]*)\0/g)].flatMap(([, before, after, path = '']) =>
    before === '160000' || after === '160000' ? path : [],
  );
}
