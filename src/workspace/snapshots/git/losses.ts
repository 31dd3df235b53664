// The branches, tags and stashes that a repository has lost since its git folder was copied, and bringing them back.
import { mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { GitLoss } from '../../../core/snapshots.ts';
import { statOf } from '../../../util/paths.ts';
import { unshareControlFiles } from '../../git-guard/unshare.ts';
import { addMissing, isGitFolder, STASH_LOG } from './folder-copy.ts';
import { gitOutput } from './run.ts';

export interface KeptRepository {
  /** As a loss names it. */
  folder: string;
  /** Absolute paths. */
  gitFolder: string;
  copy: string;
  worktreePart?: string;
  hasRefs: boolean;
  env: NodeJS.ProcessEnv;
}

/** The work tree is named so that git does not look for the one in the repository's settings, which may be gone. */
const gitIn = (gitFolder: string, env: NodeJS.ProcessEnv, args: string[], input?: string) =>
  gitOutput(['--git-dir', gitFolder, '--work-tree', gitFolder, ...args], { cwd: gitFolder, env, input });

async function refsIn(gitFolder: string, env: NodeJS.ProcessEnv): Promise<Map<string, string> | undefined> {
  const listed = await gitIn(gitFolder, env, [
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    'refs/heads',
    'refs/tags',
  ]);
  if (listed === undefined) return undefined;
  return new Map([...listed.matchAll(/^(\S+) (\w+)$/gm)].map(([, name = '', commit = '']) => [name, commit]));
}

/** Each stash's message by its commit, the oldest first. */
function stashesIn(gitFolder: string): Map<string, string> {
  const path = join(gitFolder, STASH_LOG);
  const log = statOf(path)?.isFile() ? readFileSync(path, 'utf8') : '';
  return new Map(
    [...log.matchAll(/^\w+ (\w+) [^\t\n]*\t?(.*)$/gm)].map(([, commit = '', text = '']) => [commit, text]),
  );
}

export async function lossesOf(repository: KeptRepository): Promise<GitLoss[]> {
  const { folder, gitFolder, copy, worktreePart = '', hasRefs, env } = repository;
  if (!isGitFolder(copy)) return [];
  const destroyed: GitLoss[] = [{ folder, kind: 'repository', name: '', commit: '' }];
  if (!isGitFolder(gitFolder) || !statOf(join(gitFolder, worktreePart, 'HEAD'))) return destroyed;
  if (!hasRefs) return [];
  const [before, now] = await Promise.all([refsIn(copy, env), refsIn(gitFolder, env)]);
  if (!before) return [];
  if (!now) return destroyed;

  const detached = /^\w+$/m.exec(readFileSync(join(copy, worktreePart, 'HEAD'), 'utf8'))?.[0];
  const isOnNoRef = async (commit: string): Promise<boolean> =>
    (await gitIn(gitFolder, env, ['rev-list', '--max-count=1', commit, '--not', '--all'])) !== '';
  const losses: GitLoss[] = [];
  if (detached && (await isOnNoRef(detached)))
    losses.push({ folder, kind: 'rewound', name: 'detached HEAD', commit: detached });
  for (const [name, commit] of before) {
    if (now.get(name) === commit) continue;
    if (!now.has(name)) losses.push({ folder, kind: 'deleted', name, commit });
    else if (name.startsWith('refs/tags/') || (await isOnNoRef(commit)))
      losses.push({ folder, kind: 'rewound', name, commit });
  }
  const stashes = stashesIn(gitFolder);
  for (const [commit, name] of stashesIn(copy))
    if (!stashes.has(commit)) losses.push({ folder, kind: 'stash', name, commit });
  return losses;
}

/** The branch or tag that is made for the old commit of a rewound one, whose present commits stay where they are. */
export const rescueRefOf = (run: string, ref: string): string =>
  `refs/${ref.startsWith('refs/tags/') ? 'tags' : 'heads'}/longrein/${run}-before/${ref.replace(/^refs\/\w+\//, '').replace(' ', '-')}`;

/** Nothing that the repository has now is changed. Returns the losses that could not be made good. */
export async function restore(repository: KeptRepository, losses: GitLoss[], run: string): Promise<GitLoss[]> {
  const { gitFolder, copy, worktreePart, env } = repository;
  try {
    // The run may have left a link that leads out of the workspace.
    let nearest = gitFolder;
    while (!statOf(nearest)) nearest = dirname(nearest);
    if (realpathSync(nearest) !== nearest) return losses;
    mkdirSync(gitFolder, { recursive: true });
    const isDestroyed = losses.some(({ kind }) => kind === 'repository');
    const isOnlyWorktree = worktreePart !== undefined && isGitFolder(gitFolder);
    const part = !isDestroyed ? 'objects' : isOnlyWorktree ? worktreePart : '';
    if (!statOf(dirname(join(gitFolder, part)))) mkdirSync(dirname(join(gitFolder, part)));
    if (realpathSync(dirname(join(gitFolder, part))) !== dirname(join(gitFolder, part))) return losses;
    addMissing(join(copy, part), join(gitFolder, part));
    unshareControlFiles(copy);
  } catch {
    return losses;
  }

  const failed: GitLoss[] = [];
  for (const loss of losses) {
    const { kind, name, commit } = loss;
    // Git would add no line to the log if the ref, which has outlived it, has this commit already.
    if (kind === 'stash' && !stashesIn(gitFolder).size)
      await gitIn(gitFolder, env, ['update-ref', '-d', 'refs/stash', commit]);
    const ref = kind === 'rewound' ? rescueRefOf(run, name) : name;
    const update =
      kind === 'stash'
        ? ['--create-reflog', '-m', name || 'stash', 'refs/stash', commit]
        : [ref, commit, ...(kind === 'deleted' ? [''] : [])];
    const isBack =
      kind === 'repository'
        ? isGitFolder(gitFolder)
        : (await gitIn(gitFolder, env, ['update-ref', ...update])) !== undefined;
    if (!isBack) failed.push(loss);
  }
  return failed;
}
