// Finding the branches, tags and stashes that a repository has lost since its git directory was copied, and restoring
// them.
import { mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { GitLoss } from '../../../core/snapshots.ts';
import { statOf } from '../../../util/paths.ts';
import { unshareControlFiles } from '../../git-guard/unshare.ts';
import { addMissingFiles, isGitFolder, STASH_LOG } from './folder-copy.ts';
import { gitOutput } from './run.ts';

export interface CopiedRepository {
  /** From the workspace's root, as in `GitLoss`. */
  folder: string;
  /** The absolute paths of the git directory and of its copy. */
  gitFolder: string;
  copy: string;
  worktreePart?: string;
  /** False if another record has the same git directory, so that a lost ref is reported once. */
  hasRefs: boolean;
  env: NodeJS.ProcessEnv;
}

/** The work tree is named so that git does not look for the one in the repository's settings, which may be gone. */
const runGitIn = (gitFolder: string, env: NodeJS.ProcessEnv, args: string[], input?: string) =>
  gitOutput(['--git-dir', gitFolder, '--work-tree', gitFolder, ...args], { cwd: gitFolder, env, input });

async function readRefs(gitFolder: string, env: NodeJS.ProcessEnv): Promise<Map<string, string> | undefined> {
  const listed = await runGitIn(gitFolder, env, [
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    'refs/heads',
    'refs/tags',
  ]);
  if (listed === undefined) return undefined;
  return new Map([...listed.matchAll(/^(\S+) (\w+)$/gm)].map(([, name = '', commit = '']) => [name, commit]));
}

/** Each stash's message by its commit, the oldest first. */
function readStashes(gitFolder: string): Map<string, string> {
  const path = join(gitFolder, STASH_LOG);
  const log = statOf(path)?.isFile() ? readFileSync(path, 'utf8') : '';
  return new Map(
    [...log.matchAll(/^\w+ (\w+) [^\t\n]*\t?(.*)$/gm)].map(([, commit = '', text = '']) => [commit, text]),
  );
}

export async function findLosses(repository: CopiedRepository): Promise<GitLoss[]> {
  const { folder, gitFolder, copy, worktreePart = '', hasRefs, env } = repository;
  if (!isGitFolder(copy)) return [];
  const destroyed: GitLoss[] = [{ folder, kind: 'repository', name: '', commit: '' }];
  if (!isGitFolder(gitFolder) || !statOf(join(gitFolder, worktreePart, 'HEAD'))) return destroyed;
  if (!hasRefs) return [];
  const [before, now] = await Promise.all([readRefs(copy, env), readRefs(gitFolder, env)]);
  if (!before) return [];
  if (!now) return destroyed;

  const detached = /^\w+$/m.exec(readFileSync(join(copy, worktreePart, 'HEAD'), 'utf8'))?.[0];
  const isUnreachable = async (commit: string): Promise<boolean> =>
    (await runGitIn(gitFolder, env, ['rev-list', '--max-count=1', commit, '--not', '--all'])) !== '';
  const losses: GitLoss[] = [];
  if (detached && (await isUnreachable(detached)))
    losses.push({ folder, kind: 'rewound', name: 'detached HEAD', commit: detached });
  for (const [name, commit] of before) {
    if (now.get(name) === commit) continue;
    if (!now.has(name)) losses.push({ folder, kind: 'deleted', name, commit });
    else if (name.startsWith('refs/tags/') || (await isUnreachable(commit)))
      losses.push({ folder, kind: 'rewound', name, commit });
  }
  const stashes = readStashes(gitFolder);
  for (const [commit, name] of readStashes(copy))
    if (!stashes.has(commit)) losses.push({ folder, kind: 'stash', name, commit });
  return losses;
}

/** The ref that restores the old commit of a rewound branch or tag. The rewound ref itself is not moved. */
export function rescueRefOf(run: string, ref: string): string {
  const namespace = ref.startsWith('refs/tags/') ? 'tags' : 'heads';
  const name = ref.replace(/^refs\/\w+\//, '').replace(' ', '-');
  return `refs/${namespace}/longrein/${run}-before/${name}`;
}

/** It only adds: nothing that the repository has now is changed. Returns the losses that could not be restored. */
export async function restoreLosses(repository: CopiedRepository, losses: GitLoss[], run: string): Promise<GitLoss[]> {
  const isDestroyed = losses.some(({ kind }) => kind === 'repository');
  if (!restoreGitFiles(repository, isDestroyed)) return losses;
  const failed: GitLoss[] = [];
  for (const loss of losses) if (!(await restoreLoss(repository, loss, run))) failed.push(loss);
  return failed;
}

/**
 * Adds the missing files from the copy: only the objects, unless the git directory was destroyed. Returns whether it
 * could.
 */
function restoreGitFiles({ gitFolder, copy, worktreePart }: CopiedRepository, isDestroyed: boolean): boolean {
  try {
    // The run may have left a link that leads out of the workspace.
    let nearest = gitFolder;
    while (!statOf(nearest)) nearest = dirname(nearest);
    if (realpathSync(nearest) !== nearest) return false;
    mkdirSync(gitFolder, { recursive: true });

    let part = 'objects';
    if (isDestroyed) part = worktreePart !== undefined && isGitFolder(gitFolder) ? worktreePart : '';
    const target = join(gitFolder, part);
    const parent = dirname(target);
    if (!statOf(parent)) mkdirSync(parent);
    if (realpathSync(parent) !== parent) return false;
    addMissingFiles(join(copy, part), target);
    unshareControlFiles(copy);
    return true;
  } catch {
    return false;
  }
}

async function restoreLoss({ gitFolder, env }: CopiedRepository, loss: GitLoss, run: string): Promise<boolean> {
  const { kind, name, commit } = loss;
  const updateRef = async (...args: string[]): Promise<boolean> =>
    (await runGitIn(gitFolder, env, ['update-ref', ...args])) !== undefined;
  switch (kind) {
    case 'repository':
      return isGitFolder(gitFolder);
    case 'deleted':
      // The empty old value makes git refuse if the ref exists again.
      return updateRef(name, commit, '');
    case 'rewound':
      return updateRef(rescueRefOf(run, name), commit);
    case 'stash':
      // If refs/stash has outlived its log and already has this commit, git would add no line to the log.
      if (!readStashes(gitFolder).size) await updateRef('-d', 'refs/stash', commit);
      return updateRef('--create-reflog', '-m', name || 'stash', 'refs/stash', commit);
  }
}
