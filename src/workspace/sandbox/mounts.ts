// Builds the list of what a confined run may read and write. Both the sandbox and the file tools enforce this one list.

import { mkdirSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Access, Mount, Workspace } from '../../core/workspace.ts';
import { findRepositoryTop, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { fromByteString, toByteString } from '../git-guard/byte-paths.ts';
import { findUserGitConfig, type UserGitConfig, visitControlFiles } from '../git-guard/control-files.ts';
import { createRepositorySearch, searchToEnd } from '../git-guard/find-repositories.ts';

const HOME_CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .oci .terraform.d .password-store .netrc .git-credentials .npmrc .yarnrc.yml
  .pypirc .pgpass .my.cnf .vault-token .gem/credentials .cargo/credentials .cargo/credentials.toml .m2/settings.xml
  .gradle/gradle.properties .cache/huggingface/token .config/gcloud .config/gh .config/hub .config/op .config/rclone
  .config/git/credentials .local/share/keyrings .claude .claude.json .codex .gemini .local/share/opencode .pi .mozilla
  .config/google-chrome .config/chromium .bash_history .zsh_history Library/Keychains Library/Cookies`.split(/\s+/);
const SYSTEM_CREDENTIALS = ['/etc/shadow', '/etc/gshadow', '/etc/ssl/private'];
/** They hold the rules and hooks that guard the next run. */
const PROJECT_SETTINGS = ['longrein.yaml', 'longrein.yml', '.claude/settings.json', '.claude/settings.local.json'];

export const credentialPaths = (home: string): string[] => HOME_CREDENTIALS.map((name) => join(home, name));

export interface MountOptions {
  root: string;
  isReadOnly: boolean;
  /** The workspace is read-only, and git's directories are not. */
  sparesRoot?: boolean;
  /** For a worktree: the git directory that it shares with the user's checkout is read-only, except where a commit writes. */
  sparesRefs?: boolean;
  home: string;
  env: Workspace['env'];
  /** Longrein's data and config directories. */
  data: string;
  config: string;
  /** The parts of the data directory that commands need. */
  readable: string[];
  writable: string[];
  /** Mounts that the settings add. */
  extra: Mount[];
  /** Mounts that come from deny rules. */
  denied: Mount[];
}

export function buildMounts({
  root,
  isReadOnly,
  sparesRoot,
  sparesRefs,
  home,
  env,
  data,
  config,
  readable,
  writable,
  extra,
  denied,
}: MountOptions): Mount[] {
  const withAccess =
    (access: Access) =>
    (path: string): Mount => ({ path, access });
  const git = findGitFolders(root);
  const granted = normalizeMounts([
    withAccess(isReadOnly || sparesRoot ? 'ro' : 'rw')(root),
    ...git.folders.map(withAccess(isReadOnly ? 'ro' : 'rw')),
    ...(sparesRefs && !isReadOnly ? mountsThatSpareRefs(git.folders, data) : []),
    ...[...credentialPaths(home), ...SYSTEM_CREDENTIALS].map(withAccess('hidden')),
    ...extra.map((mount): Mount => (isReadOnly && mount.access === 'rw' ? { ...mount, access: 'ro' } : mount)),
    withAccess('hidden')(data),
    // The workspace may be a subdirectory of a worktree or copy in the data directory, which must then be readable.
    ...(git.top && git.top !== root && isInside(data, git.top) ? [withAccess('ro')(git.top)] : []),
    ...readable.map(withAccess('ro')),
    ...writable.map(withAccess('rw')),
  ]);
  // A restriction may only reduce access. Its path may come from a symlink or an untrusted rule, and mounting it
  // read-only must not reveal something that is hidden.
  const restrictions = normalizeMounts([
    ...[
      ...findGitControlFiles(root, findUserGitConfig(env, home), granted),
      config,
      ...PROJECT_SETTINGS.map((name) => join(root, name)),
    ].map(withAccess('ro')),
    ...denied,
  ]);
  const mounts = normalizeMounts([
    ...granted,
    ...restrictions.filter(
      ({ path, access }) =>
        accessAt(granted, path) === 'rw' || (access === 'hidden' && accessAt(granted, path) === 'ro'),
    ),
  ]);
  // A directory that is a mount point cannot be renamed, which would take its read-only files out of the way.
  const claude = join(root, '.claude');
  const holdsSettings = mounts.some(({ path }) => dirname(path) === claude && statOf(path));
  if (!holdsSettings || accessAt(mounts, claude) !== 'rw') return mounts;
  return normalizeMounts([...mounts, { path: claude, access: 'rw' }]);
}

/** A worktree's commits write objects and its own HEAD. Its subagents need worktrees, and refs that keep their work. */
function mountsThatSpareRefs([commonDir, gitDir]: string[], data: string): Mount[] {
  if (!commonDir || commonDir === gitDir) return [];
  const open = ['objects', 'lfs', 'worktrees', 'refs/longrein'].map((name) => join(commonDir, name)).filter(statOf);
  const usersWorktrees = readdirSync(join(commonDir, 'worktrees'))
    .map((name) => join(commonDir, 'worktrees', name))
    .filter((folder) => !isInside(realPathOf(data), readPointerFile(join(folder, 'gitdir')) ?? realPathOf(data)));
  return [
    ...[commonDir, ...usersWorktrees].map((path): Mount => ({ path, access: 'ro' })),
    ...open.map((path): Mount => ({ path, access: 'rw' })),
  ];
}

/** Resolves symlinks, keeps the last mount of each path, and puts parents before their children. */
function normalizeMounts(mounts: Mount[]): Mount[] {
  const real = mounts.map(({ path, access }) => ({ path: statOf(path) ? realpathSync(path) : path, access }));
  return [...new Map(real.map((mount) => [mount.path, mount])).values()].sort((a, b) => a.path.length - b.path.length);
}

/** The deepest mount that contains `path` decides, and among equals the last. A path in no mount is read-only. */
export const accessAt = (mounts: readonly Mount[], path: string): Access =>
  mounts.findLast((mount) => isInside(mount.path, path))?.access ?? 'ro';

/** The git directory that all worktrees of the workspace's repository share. */
export const findGitCommonDir = (root: string): string | undefined => findGitFolders(root).folders[0];

/** The root of the checkout that contains the workspace, or the workspace itself outside a repository. */
export const findCheckoutRoot = (root: string): string => findGitFolders(root).top ?? root;

/**
 * The checkout's root, and its git directories: the shared one, then the worktree's own. They are mounted writable so
 * that commits work.
 */
function findGitFolders(root: string): { top?: string; folders: string[] } {
  const dotGit = findDotGit(root);
  const top = dirname(dotGit);
  const gitDir = statOf(dotGit)?.isFile() ? resolveGitFile(dotGit) : dotGit;
  if (!gitDir || !statOf(join(gitDir, 'HEAD')) || realpathSync(gitDir) !== gitDir) return { folders: [] };

  const commonDir = gitDir === dotGit ? gitDir : (readPointerFile(join(gitDir, 'commondir')) ?? gitDir);
  return { top, folders: [commonDir, gitDir] };
}

/**
 * The shared git directory, where `.git` is a link or a file that leads to one that nothing vouches for, as after "git
 * init --separate-git-dir". A command could have made such a link to any repository, so only the user can open it.
 */
export function findLinkedGitFolder(root: string): string | undefined {
  if (findGitFolders(root).top) return undefined;
  const dotGit = findDotGit(root);
  const own = realPathOf(readPointerFile(dotGit) ?? dotGit);
  return statOf(join(own, 'HEAD')) ? realPathOf(readPointerFile(join(own, 'commondir')) ?? own) : undefined;
}

const findDotGit = (root: string): string => join(findRepositoryTop(root), '.git');

/**
 * The files through which a command could make git run a program later, outside the sandbox. They are in the
 * workspace's repository, in its submodules, and in the user's git settings.
 */
function findGitControlFiles(root: string, userGit: UserGitConfig, granted: Mount[]): string[] {
  const linked = findLinkedGitFolder(root);
  const isLinkedAndOpen = linked !== undefined && accessAt(granted, linked) === 'rw';
  const folders = isLinkedAndOpen ? [linked, linked] : findGitFolders(root).folders;
  const [commonDir, gitDir] = folders;
  const dotGit = gitDir ? findDotGit(root) : join(root, '.git');
  try {
    if (commonDir) mkdirSync(join(commonDir, 'hooks'), { recursive: true }); // Only what exists can be made read-only.
  } catch {} // If it cannot be created here, no command can create it either.
  const modules = searchToEnd(
    createRepositorySearch(),
    folders.map((folder) => toByteString(join(folder, 'modules'))),
  );
  const files: string[] = [];
  // A mount on a link would cover the whole directory that it leads to.
  if (gitDir !== dotGit && !(isLinkedAndOpen && statOf(dotGit)?.isDirectory())) files.push(dotGit);
  if (gitDir && gitDir !== dotGit) files.push(join(gitDir, 'gitdir'));
  visitControlFiles(gitDir ? [toByteString(dotGit), ...modules] : [], userGit, ({ path, kind }) => {
    // "git submodule update" rewrites the config of each submodule, and fails if it cannot. So those files stay
    // writable, and the git guard watches them instead.
    const isSubmoduleConfig = kind === 'config' && modules.includes(dirname(path));
    if (kind !== 'rebase todo' && !isSubmoduleConfig) files.push(fromByteString(path));
  });
  // core.hooksPath may name the workspace itself, which must stay writable. Its hooks are then protected one by one.
  const guarded = files.filter((path) => !isInside(statOf(path) ? realpathSync(path) : path, root));
  return guarded.filter((path) => !guarded.includes(dirname(path)));
}

/**
 * The git directory that a `.git` file points to. Any command can write such a file, so the target is trusted only if
 * it is a worktree directory that points back, or a submodule directory of an enclosing repository.
 */
function resolveGitFile(dotGit: string): string | undefined {
  const named = readPointerFile(dotGit);
  if (!named) return undefined;
  const folder = realPathOf(named);
  const isWorktree =
    readPointerFile(join(folder, 'gitdir')) === dotGit &&
    readPointerFile(join(folder, 'commondir')) === dirname(dirname(folder));
  const [, parent] = /^(.*?)\/\.git\/modules\//.exec(folder) ?? [];
  const isOutside = !isInside(dirname(dotGit), folder);
  return isOutside && (isWorktree || (parent && isInside(parent, dotGit))) ? folder : undefined;
}

/** The path stored in one of git's pointer files: `.git`, `gitdir` or `commondir`. */
const readPointerFile = (file: string): string | undefined =>
  statOf(file)?.isFile()
    ? resolve(
        dirname(file),
        readFileSync(file, 'utf8')
          .replace(/^gitdir: /, '')
          .trim(),
      )
    : undefined;
