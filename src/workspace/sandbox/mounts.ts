// What a confined run may read and write. The sandbox and the file tools both go by this one list.
import { mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Access, Mount, Workspace } from '../../core/workspace.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { fromByteString, toByteString } from '../git-guard/byte-paths.ts';
import { type UsersGit, usersGitOf, visitControlFiles } from '../git-guard/control-files.ts';
import { createRepositorySearch, searchAtOnce } from '../git-guard/find-repositories.ts';

const CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .oci .terraform.d .password-store .netrc .git-credentials .npmrc .yarnrc.yml
  .pypirc .pgpass .my.cnf .vault-token .gem/credentials .cargo/credentials .cargo/credentials.toml .m2/settings.xml
  .gradle/gradle.properties .cache/huggingface/token .config/gcloud .config/gh .config/hub .config/op .config/rclone
  .config/git/credentials .local/share/keyrings .claude .claude.json .codex .gemini .local/share/opencode .pi .mozilla
  .config/google-chrome .config/chromium .bash_history .zsh_history Library/Keychains Library/Cookies`.split(/\s+/);
const OF_THE_SYSTEM = ['/etc/shadow', '/etc/gshadow', '/etc/ssl/private'];

export const credentialsIn = (home: string): string[] => CREDENTIALS.map((name) => join(home, name));

export interface Layout {
  root: string;
  isReadOnly: boolean;
  home: string;
  env: Workspace['env'];
  /** Longrein's data and settings. */
  data: string;
  config: string;
  /** The parts of the data that commands need. */
  readable: string[];
  writable: string[];
  /** From the settings: what they open, and what their rules deny. */
  extra: Mount[];
  denied: Mount[];
}

export function mountsOf({
  root,
  isReadOnly,
  home,
  env,
  data,
  config,
  readable,
  writable,
  extra,
  denied,
}: Layout): Mount[] {
  const as =
    (access: Access) =>
    (path: string): Mount => ({ path, access });
  const git = gitFolders(root);
  const opened = inOrder([
    ...[root, ...git.folders].map(as(isReadOnly ? 'ro' : 'rw')),
    ...[...credentialsIn(home), ...OF_THE_SYSTEM].map(as('hidden')),
    ...extra.map((mount): Mount => (isReadOnly && mount.access === 'rw' ? { ...mount, access: 'ro' } : mount)),
    as('hidden')(data),
    // A worktree or a copy in the data folder, of which the workspace is a subfolder.
    ...(git.top && git.top !== root && isInside(data, git.top) ? [as('ro')(git.top)] : []),
    ...readable.map(as('ro')),
    ...writable.map(as('rw')),
  ]);
  // A guard may only narrow. It can be a link, or a stranger's rule, that points at something hidden.
  const guards = inOrder([
    ...[
      ...controlFilesOf(root, usersGitOf(env, home)),
      config,
      join(root, 'longrein.yaml'),
      join(root, 'longrein.yml'),
    ].map(as('ro')),
    ...denied,
  ]);
  return inOrder([
    ...opened,
    ...guards.filter(
      ({ path, access }) => accessIn(opened, path) === 'rw' || (access === 'hidden' && accessIn(opened, path) === 'ro'),
    ),
  ]);
}

function inOrder(mounts: Mount[]): Mount[] {
  const real = mounts.map(({ path, access }) => ({ path: statOf(path) ? realpathSync(path) : path, access }));
  return [...new Map(real.map((mount) => [mount.path, mount])).values()].sort((a, b) => a.path.length - b.path.length);
}

/** Where several hold a path, the deepest decides, and of equal ones the last. Whatever none holds is `ro`. */
export const accessIn = (mounts: readonly Mount[], path: string): Access =>
  mounts.findLast((mount) => isInside(mount.path, path))?.access ?? 'ro';

/** What all the worktrees of a repository have in common: git's folder. */
export const repositoryOf = (root: string): string | undefined => gitFolders(root).folders[0];

/** The root of the checkout that the workspace is in, or else the workspace. */
export const topOfRepository = (root: string): string => gitFolders(root).top ?? root;

/** A commit must work, so these are writable. */
function gitFolders(root: string): { top?: string; folders: string[] } {
  let top = root;
  while (!statOf(join(top, '.git')) && dirname(top) !== top) top = dirname(top);
  const entry = join(top, '.git');
  const own = statOf(entry)?.isFile() ? linkedFolder(entry) : entry;
  if (!own || !statOf(join(own, 'HEAD')) || realpathSync(own) !== own) return { folders: [] };

  const common = own === entry ? own : (pointerIn(join(own, 'commondir')) ?? own);
  return { top, folders: [common, own] };
}

/** What would make git run a program later, outside: in the workspace's repository and its submodules, and in the user's settings. */
function controlFilesOf(root: string, users: UsersGit): string[] {
  const { top = root, folders } = gitFolders(root);
  const [common, own] = folders;
  const entry = join(top, '.git');
  try {
    if (common) mkdirSync(join(common, 'hooks'), { recursive: true }); // Only what exists can be made read-only.
  } catch {} // Then no command can make it either.
  const modules = searchAtOnce(
    createRepositorySearch(),
    folders.map((folder) => toByteString(join(folder, 'modules'))),
  );
  const files = own === entry ? [] : [entry, ...(own ? [join(own, 'gitdir')] : [])];
  visitControlFiles(own ? [toByteString(entry), ...modules] : [], users, ({ path, kind }) => {
    // "git submodule update" rewrites each submodule's config, and fails if it cannot. The git guard sees to those.
    const isSubmodulesConfig = kind === 'config' && modules.includes(dirname(path));
    if (kind !== 'rebase todo' && !isSubmodulesConfig) files.push(fromByteString(path));
  });
  // core.hooksPath may name the workspace itself. Its hooks are then guarded one by one.
  const guarded = files.filter((path) => !isInside(statOf(path) ? realpathSync(path) : path, root));
  return guarded.filter((path) => !guarded.includes(dirname(path)));
}

/** Anyone can write a `.git` file. It is believed only if the folder that it names is a worktree's or a submodule's of ours. */
function linkedFolder(entry: string): string | undefined {
  const folder = pointerIn(entry);
  if (!folder) return undefined;
  const isWorktree =
    pointerIn(join(folder, 'gitdir')) === entry && pointerIn(join(folder, 'commondir')) === dirname(dirname(folder));
  const [, parent] = /^(.*?)\/\.git\/modules\//.exec(folder) ?? [];
  const isOutside = !isInside(dirname(entry), folder);
  return isOutside && (isWorktree || (parent && isInside(parent, entry))) ? folder : undefined;
}

const pointerIn = (file: string): string | undefined =>
  statOf(file)?.isFile()
    ? resolve(
        dirname(file),
        readFileSync(file, 'utf8')
          .replace(/^gitdir: /, '')
          .trim(),
      )
    : undefined;
