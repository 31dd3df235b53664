// Creates and removes the worktree of a run with --worktree. It is kept in Longrein's data directory.
//
// Git runs outside the sandbox here, so it is run only in the user's repository and its worktree, whose config no run can write.

import { execFile, spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { RunHeader } from '../../core/journal.ts';
import type { RunState } from '../../core/state.ts';
import type { UserContext } from '../../core/user-context.ts';
import { branchOf, isAllCommitted } from '../../features/worktree/contract.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { findRepositoryTop, isInside } from '../../util/paths.ts';
import { formatList, lastLine } from '../../util/text.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { createRestrictedPathMatcher } from '../../workspace/files/path-rules.ts';
import { gitStepCommand, gitStepEnv, type RunGitStep } from '../../workspace/git/call-step.ts';
import { createWorktree } from '../../workspace/git/worktree.ts';
import { credentialPaths } from '../../workspace/sandbox/mounts.ts';
import { patternsOf } from './sandbox.ts';

const GIT_LIMITS = { timeout: 300_000, maxBuffer: 1e8 };
const NO_HOOKS_OPTIONS = ['--no-optional-locks', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

async function git({ env }: UserContext, cwd: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)('git', [...NO_HOOKS_OPTIONS, ...args], { cwd, env, ...GIT_LIMITS });
  return stdout.trimEnd();
}

const worktreePathOf = ({ home }: UserContext, run: string): string => join(realpathSync(home), 'worktrees', run);

/** Runs `git init` if needed. It must come first, since a sandbox protects only repositories that exist when it starts. */
export async function ensureRepository(app: UserContext, { permission }: RunSettings): Promise<void> {
  if (permission === 'read-only') throw new UsageError('A project writes files. Choose another --permission.');
  const succeeds = (...args: string[]): Promise<boolean> =>
    git(app, app.folder, ...args).then(
      () => true,
      () => false,
    );
  if ((await succeeds('rev-parse', '--show-toplevel')) && !(await succeeds('check-ignore', '-q', '.'))) return;
  await git(app, app.folder, 'init', '--quiet').catch((error) => {
    throw new UsageError(`A project needs git, which failed: ${lastLine(messageOf(error), 200)}`);
  });
}

/** The commit that a queue's tasks start from, and whether the checkout has changes that they will not see. */
export async function findQueueBase(app: UserContext): Promise<{ base: string; hasUncommitted: boolean }> {
  const tryGit = (...args: string[]): Promise<string> => git(app, app.folder, ...args).catch(() => '');
  await git(app, app.folder, 'rev-parse', '--show-toplevel').catch((error) => {
    throw new UsageError(
      `A queue needs a git repository, and ${app.folder} is in none (${lastLine(messageOf(error), 200)}). Run "git init", and commit.`,
    );
  });
  if (await tryGit('check-ignore', '.'))
    throw new UsageError(
      `A queue needs a git repository, and the one around ${app.folder} ignores it. Start elsewhere.`,
    );
  const base = await tryGit('rev-parse', '--verify', 'HEAD');
  if (!base) throw new UsageError("A queue's tasks start from a commit, and this repository has none. Commit first.");
  const changes = await tryGit('status', '--porcelain', '--untracked-files=no', '--ignore-submodules=dirty');
  return { base, hasUncommitted: Boolean(changes) };
}

/** Returns the directory in the new worktree that corresponds to `app.folder`. After a failure, call `discardWorktree`. */
export async function addWorktree(
  app: UserContext,
  run: string,
  settings: RunSettings,
): Promise<{ folder: string; note: string }> {
  const commit = await git(app, app.folder, 'rev-parse', '--verify', 'HEAD').catch((error) => {
    throw new UsageError(`--worktree needs a git repository with a commit: ${lastLine(messageOf(error), 200)}`);
  });
  try {
    mkdirSync(join(app.home, 'worktrees'), { recursive: true, mode: 0o700 });
    const { folder, copied, missingSubmodules } = await createWorktree({
      folder: app.folder,
      top: worktreePathOf(app, run),
      commit,
      runStep: createHostStepRunner(app),
      isHidden: createHiddenPathTest(app, settings),
      shellsFolder: app.env.PWD,
    });
    await git(app, folder, 'checkout', '--quiet', '--no-recurse-submodules', '-b', branchOf(run));
    const uncommitted = await git(app, app.folder, 'status', '--porcelain', '--ignore-submodules=dirty');
    const notes = [`Working on the branch ${branchOf(run)}.`];
    if (uncommitted) notes.push('Your uncommitted changes are not in it.');
    if (copied.length) notes.push(`It has its own copies of ${formatList(copied, 5)}.`);
    if (missingSubmodules.length)
      notes.push(
        `These submodules are empty in it, since yours lack the commits that HEAD names: ${formatList(missingSubmodules, 5)}.`,
      );
    return { folder, note: notes.join(' ') };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`The worktree could not be made: ${lastLine(messageOf(error), 300)}`);
  }
}

function createHostStepRunner({ env, home }: UserContext): RunGitStep {
  const tmp = join(home, 'worktrees');
  return async (folder, name, args = [], input = '') => {
    const options = { env: { ...env, ...gitStepEnv(folder, { env, tmp, worktreesDir: tmp }) }, ...GIT_LIMITS };
    const running = promisify(execFile)('bash', ['-c', gitStepCommand(name, args)], options);
    running.child.stdin?.on('error', () => {}).end(`${input}\n`);
    return (await running).stdout;
  };
}

/** Tells which paths are hidden from the run, and so must not be copied into its worktree. */
function createHiddenPathTest(
  { env, home, folder: root }: UserContext,
  { deny }: RunSettings,
): (path: string) => boolean {
  const secretFolders = [realpathSync(home), ...credentialPaths(env.HOME ?? homedir())].filter(
    (folder) => !isInside(folder, root),
  );
  const isUnreadable = createRestrictedPathMatcher({ root, env }, patternsOf(deny, 'read'));
  return (path) => secretFolders.some((folder) => isInside(folder, path)) || isUnreadable(path);
}

/** Whether the run's worktree, if it has one, holds no work that its branch does not. */
export async function isAllOnItsBranch(
  app: UserContext,
  { id, origin, folder }: RunHeader,
  state: RunState,
): Promise<boolean> {
  if (!origin || !existsSync(folder)) return true;
  try {
    const top = findRepositoryTop(folder);
    if (await git(app, top, 'rev-list', `${branchOf(id)}..HEAD`)) return false;
    const status = await git(app, top, 'status', '--porcelain', '-z', '--no-renames', '--ignore-submodules');
    const uncommitted = status.split('\0').flatMap((entry) => entry.slice(3) || []);
    // Git must not look into a submodule, whose config the model could write.
    const index = (await git(app, top, 'ls-files', '-z', '--stage')).split('\0');
    const submodules = index.flatMap((entry) => /^160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
    const possibleWork = [...uncommitted, ...submodules.filter((path) => existsSync(join(top, path, '.git')))];
    if (!possibleWork.length) return true;
    // Files that the last commit left out on purpose, such as those of the set-up, count as work only if they changed later.
    return isAllCommitted(state) && !possibleWork.some((path) => hasChangedSince(join(top, path), state.at));
  } catch {
    return false;
  }
}

function hasChangedSince(path: string, time: number): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats || Math.floor(stats.ctimeMs) > time) return true;
  return stats.isDirectory() && readdirSync(path).some((name) => hasChangedSince(join(path, name), time));
}

/** Leaves the run's branch. It is synchronous, so that a process that is exiting can call it. */
export function removeWorktree(app: UserContext, { id, origin }: Pick<RunHeader, 'id' | 'origin'>): void {
  if (!origin || !existsSync(app.home)) return;
  const top = worktreePathOf(app, id);
  removeFolder(top);
  gitSync(app, origin, 'worktree', 'remove', '--force', '--force', top);
}

/** Removes the worktree and the branch of a run that could not start. */
export function discardWorktree(app: UserContext, id: string): void {
  removeWorktree(app, { id, origin: app.folder });
  gitSync(app, app.folder, 'branch', '--delete', '--force', branchOf(id));
}

function gitSync({ env }: UserContext, cwd: string, ...args: string[]): void {
  spawnSync('git', [...NO_HOOKS_OPTIONS, ...args], { cwd, env, stdio: 'ignore', ...GIT_LIMITS });
}
