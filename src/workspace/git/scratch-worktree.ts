// One worktree that holds any number of commits in turn, so that its dependencies are copied only once.
//
// Git runs outside the sandbox here, since the sandbox keeps some tracked files read-only. It is given its directory,
// and never opens a nested repository, whose config a check could have written.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { findRepositoryTop, realPathOf, statOf } from '../../util/paths.ts';
import { removeFolder } from '../files/folders.ts';
import { listChangedSubmodules } from './branches.ts';
import { decodeBase64, gitStepCommand, gitStepEnv, nonEmptyLines } from './call-step.ts';
import { failureOf, openHostGit } from './host-git.ts';

/** What a set-up installs is kept, so that it need only be brought up to date. */
const INSTALLED = ['node_modules', '.venv'];

export interface ScratchWorktree {
  /**
   * Makes the files those of the commit, and deletes all others but dependencies and the copies of the checkout's ignored
   * files. Returns the submodules whose commits the checkout lacks.
   */
  switchTo(commit: string): Promise<string[]>;
}

/** The workspace must be a worktree that Longrein has made of the checkout whose top directory is `checkout`. */
export async function openScratchWorktree(workspace: Workspace, checkout: string): Promise<ScratchWorktree> {
  const { root, env } = workspace;
  const top = findRepositoryTop(root);
  const gitDir = await openHostGit(top, env).read('rev-parse', '--absolute-git-dir');
  const git = openHostGit(top, env, [`--git-dir=${gitDir}`, `--work-tree=${top}`]);
  const copiedFile = join(gitDir, 'longrein', 'copied');
  const kept = [...INSTALLED, ...(statOf(copiedFile) ? nonEmptyLines(readFileSync(copiedFile, 'utf8')) : [])];
  rmSync(join(gitDir, 'index.lock'), { force: true }); // A killed git leaves it.

  let current = await git.read('rev-parse', 'HEAD');
  let missing: string[] = [];

  async function listSubmodules(): Promise<string[]> {
    const entries = (await git.read('ls-files', '-z', '--stage')).split('\0');
    return entries.flatMap((entry) => /^160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
  }

  async function checkOutSubmodules(): Promise<string[]> {
    for (const path of (await listSubmodules()).map((each) => join(top, each))) {
      if (realPathOf(path) !== path) throw new Error(`The submodule ${path} has been replaced by a link.`);
      removeFolder(path);
      mkdirSync(path, { recursive: true });
    }
    const stepEnv = gitStepEnv(top, { env, tmp: gitDir, worktreesDir: gitDir });
    const command = gitStepCommand('add_submodules', [checkout, '']);
    const result = await git.runProgram(['bash', '-c', command], { env: stepEnv });
    if (result.code !== 0) throw new Error(`The submodules could not be checked out: ${failureOf(result)}`);
    const records = nonEmptyLines(result.stdout).map((line) => decodeBase64(line).split('\0'));
    return records.flatMap(([kind, path = '']) => (kind === 'missing' ? path : []));
  }

  return {
    async switchTo(commit) {
      await git.read('checkout', '--quiet', '--force', '--no-recurse-submodules', '--detach', commit);
      await git.read('clean', '-ffdxq', ...kept.map((rule) => `--exclude=${rule}`));
      mkdirSync(root, { recursive: true });
      const hasSubmodules = statOf(join(top, '.gitmodules'));
      if (!hasSubmodules) missing = [];
      else if ((await listChangedSubmodules(git, current, commit)).length) missing = await checkOutSubmodules();
      current = commit;
      return missing;
    },
  };
}
