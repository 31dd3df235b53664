// The branches, tags and stashes that a repository has lost since its git folder was copied, and bringing them back.
import { mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { GitLoss } from '../../../core/snapshots.ts';
import { unshareControlFiles } from '../../git-guard/unshare.ts';
import { statOf } from '../../paths.ts';
import { addMissing, isGitFolder, STASH_LOG } from './folder-copy.ts';
import { gitOutput } from './run.ts';

export interface KeptRepository {
  /** As a loss names it. */
  folder: string;
  /** Absolute paths. */
  gitFolder: string;
  copy: string;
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

export async function lossesOf({ folder, gitFolder, copy, env }: KeptRepository): Promise<GitLoss[]> {
  if (!isGitFolder(copy)) return [];
  const destroyed: GitLoss[] = [{ folder, kind: 'repository', name: '', commit: '' }];
  if (!isGitFolder(gitFolder)) return destroyed;
  const [before, now] = await Promise.all([refsIn(copy, env), refsIn(gitFolder, env)]);
  if (!before) return [];
  if (!now) return destroyed;

  const losses: GitLoss[] = [];
  for (const [name, commit] of before) {
    if (now.get(name) === commit) continue;
    if (!now.has(name)) losses.push({ folder, kind: 'deleted', name, commit });
    else if ((await gitIn(gitFolder, env, ['rev-list', '--max-count=1', commit, '--not', '--all'])) !== '')
      losses.push({ folder, kind: 'rewound', name, commit });
  }
  const stashes = stashesIn(gitFolder);
  for (const [commit, name] of stashesIn(copy))
    if (!stashes.has(commit)) losses.push({ folder, kind: 'stash', name, commit });
  return losses;
}

/** The branch that is made for the old commit of a rewound one, whose present commits stay where they are. */
export const rescueBranchOf = (run: string, ref: string): string =>
  `longrein/${run}-before/${ref.replace(/^refs\/(?:heads\/)?/, '')}`;

/** Nothing that the repository has now is changed. Returns the losses that could not be made good. */
export async function restore(repository: KeptRepository, losses: GitLoss[], run: string): Promise<GitLoss[]> {
  const { gitFolder, copy, env } = repository;
  try {
    // The run may have left a link that leads out of the workspace.
    let nearest = gitFolder;
    while (!statOf(nearest)) nearest = dirname(nearest);
    if (realpathSync(nearest) !== nearest) return losses;
    mkdirSync(gitFolder, { recursive: true });
    const part = losses.some(({ kind }) => kind === 'repository') ? '' : 'objects';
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
    const ref = kind === 'rewound' ? `refs/heads/${rescueBranchOf(run, name)}` : name;
    const update =
      kind === 'stash' ? ['--create-reflog', '-m', name || 'stash', 'refs/stash', commit] : [ref, commit, ''];
    const isBack =
      kind === 'repository'
        ? isGitFolder(gitFolder)
        : (await gitIn(gitFolder, env, ['update-ref', ...update])) !== undefined;
    if (!isBack) failed.push(loss);
  }
  return failed;
}
