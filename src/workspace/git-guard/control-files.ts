// A repository's control files: those that can make git run a program. Paths are byte strings.
import { basename, dirname } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { contentAt, listFolder, lstatAt, pathFrom, realPathAt, toByteString } from './byte-paths.ts';
import { type GitConfigEntry, parseConfig } from './config-file.ts';

export interface ControlFile {
  /** The directory part is a real path. The file itself may be a link, and need not exist. */
  path: string;
  kind: 'config' | 'hook' | 'hooks folder' | 'commondir' | 'rebase todo';
  /** The git directory that the file belongs to. Absent for a file that is reached through a setting or a link. */
  gitFolder?: string;
}

export interface UserGitConfig {
  home: string;
  /** The system and global config files, which apply to every repository. */
  configs: string[];
}

export function findUserGitConfig(env: Workspace['env'], home: string): UserGitConfig {
  const configs = [
    env.GIT_CONFIG_SYSTEM ?? '/etc/gitconfig',
    `${env.XDG_CONFIG_HOME || `${home}/.config`}/git/config`,
    `${home}/.gitconfig`,
    env.GIT_CONFIG_GLOBAL ?? [],
  ];
  return { home: toByteString(home), configs: configs.flat().map(toByteString) };
}

/** The names of git's hooks. A directory that core.hooksPath names may hold other files too. */
const HOOK_NAME =
  /^(?:(?:pre|post|p4)-[a-z-]+|applypatch-msg|(?:prepare-)?commit-msg|update|proc-receive|reference-transaction|push-to-checkout|sendemail-validate|fsmonitor-watchman)$/i;
const MAX_INCLUDE_DEPTH = 10;

/** The directory that a file such as `.git` or `commondir` names. */
export function readGitPointer(file: string, from = dirname(file)): string | undefined {
  const [text = ''] = (contentAt(realPathAt(file) ?? file) ?? '').split('\0');
  const named = text.replace(/^gitdir: /, '').replace(/[\r\n]+$/, '');
  return named ? realPathAt(pathFrom(from, named)) : undefined;
}

/**
 * Calls `visit` once for each control file of those repositories and of the user's own settings. A file is read only
 * after its visit, so what the visitor takes out of it is not followed.
 */
export function visitControlFiles(
  repositories: readonly string[],
  { home, configs }: UserGitConfig,
  visit: (file: ControlFile) => void,
): void {
  const visited = new Set<string>();
  const settingsByFile = new Map<string, GitConfigEntry[]>();
  const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => home);
  const valuesOf = (settings: GitConfigEntry[], key: RegExp): string[] =>
    settings.flatMap((entry) => (key.test(entry.key) && entry.value ? expandHome(entry.value) : []));

  /** Visits the file, and what it leads to if it is a link. Returns the real path. */
  function visitFile(named: string, kind: ControlFile['kind'], gitFolder?: string): string | undefined {
    const folder = dirname(named) === gitFolder ? gitFolder : realPathAt(dirname(named));
    if (!folder) return undefined;
    const path = `${folder}/${basename(named)}`;
    if (!visited.has(`${kind} ${path}`)) {
      visited.add(`${kind} ${path}`);
      visit({ path, kind, gitFolder });
    }
    const stats = lstatAt(path);
    if (!stats) return undefined;
    if (!stats.isSymbolicLink()) return path;
    const target = realPathAt(path) ?? pathFrom(folder, contentAt(path) ?? '');
    return visited.has(`${kind} ${target}`) ? realPathAt(path) : visitFile(target, kind);
  }

  /**
   * Visits a config file, and returns its settings with those of every file that it includes, on whatever condition.
   */
  function visitConfig(file: string, gitFolder?: string, depth = 0): GitConfigEntry[] {
    const real = depth > MAX_INCLUDE_DEPTH ? undefined : visitFile(file, 'config', gitFolder);
    if (!real) return [];
    const known = settingsByFile.get(real);
    if (known) return known;
    const own = parseConfig(contentAt(real) ?? '') ?? [];
    settingsByFile.set(real, own);
    const included = valuesOf(own, /^include(?:if\..*)?\.path$/s).flatMap((path) =>
      visitConfig(pathFrom(dirname(file), path), undefined, depth + 1),
    );
    settingsByFile.set(real, [...own, ...included]);
    return [...own, ...included];
  }

  function visitHooks(named: string, isHook: (name: string) => boolean, gitFolder?: string): void {
    const folder = visitFile(named, 'hooks folder', gitFolder);
    for (const entry of folder ? listFolder(folder) : []) {
      const { name } = entry;
      const isFolder = entry.isDirectory();
      // Some hooks run every file of a directory such as pre-commit.d.
      if (isFolder && name.endsWith('.d')) visitHooks(`${folder}/${name}`, () => true, gitFolder);
      else if (!isFolder && isHook(name))
        visitFile(`${folder}/${name}`, 'hook', folder === named ? gitFolder : undefined);
    }
  }

  function visitHooksPath(hooksPath: string): void {
    const path = hooksPath.replace(/(?<=.)\/+$/, '');
    // Husky's hooks are in .husky/_, and call those in .husky.
    const isHusky = basename(path) === '_';
    visitHooks(path, (name) => HOOK_NAME.test(name) || (isHusky && /^(?:h|husky\.sh)$/.test(name)));
    if (isHusky) visitHooks(dirname(path), (name) => HOOK_NAME.test(name));
  }

  const isNotSample = (name: string): boolean => !name.endsWith('.sample');
  const usersSettings = configs.flatMap((file) => visitConfig(file));
  for (const template of valuesOf(usersSettings, /^init\.templatedir$/)) visitHooks(`${template}/hooks`, isNotSample);

  // The loop also reaches the local remotes that it adds to this set.
  const all = new Set(repositories);
  for (const entry of all) {
    const real = realPathAt(entry);
    if (!real) continue;
    const own = lstatAt(real)?.isDirectory() ? real : readGitPointer(entry);
    if (!own) continue;
    const redirect = visitFile(`${own}/commondir`, 'commondir', own);
    const common = redirect ? (readGitPointer(redirect, own) ?? own) : own;
    const settings = [
      ...usersSettings,
      ...visitConfig(`${common}/config`, common),
      ...visitConfig(`${own}/config.worktree`, own),
    ];
    visitHooks(`${common}/hooks`, isNotSample, common);
    visitFile(`${own}/rebase-merge/git-rebase-todo`, 'rebase todo', own);

    // A relative core.hooksPath starts from where the hook runs: the work tree, or the git directory for the hooks of a
    // push.
    const workTrees = [
      ...(basename(entry) === '.git' ? [dirname(entry)] : []),
      ...valuesOf(settings, /^core\.worktree$/).map((path) => pathFrom(own, path)),
      own,
    ];
    for (const hooksPath of valuesOf(settings, /^core\.hookspath$/))
      for (const folder of workTrees) visitHooksPath(pathFrom(folder, hooksPath));
    // A push to a directory runs that repository's hooks on this machine.
    for (const url of valuesOf(settings, /^(?:remote|branch)\..*(?:url|remote|pushdefault)$/s)) {
      const path = url.replace(/^file:\/\//, '');
      const isOnAnotherHost = /^[^/]*:/.test(path);
      if (isOnAnotherHost) continue;
      const remote = pathFrom(workTrees[0] ?? own, path);
      for (const candidate of [remote, `${remote}.git`]) {
        const folder = realPathAt(candidate);
        if (!folder) continue;
        if (lstatAt(`${folder}/HEAD`)) all.add(folder);
        all.add(`${folder}/.git`);
      }
    }
  }
}
