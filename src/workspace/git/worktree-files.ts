// Which of a checkout's ignored files a new worktree gets: its dependencies, small files, and what .worktreeinclude names.
import { constants, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { listNames, readText } from '../../formats/user-files.ts';
import { canAccess, statOf } from '../../util/paths.ts';

const INCLUDE_FILE = '.worktreeinclude';
const MAX_SMALL_FILE_BYTES = 1e6;
const MAX_SMALL_FILES = 1000;

/** Where package managers install. Build directories are left out, because they hold the checkout's code. */
const DEPENDENCIES =
  /(?:^|\/)(?:(?:node_modules|bower_components|jspm_packages|vendor|deps|Pods|__pypackages__|\.bundle|\.yarn|\.dart_tool|\.terraform)(?:\/|$)|(?:[^/]+\.egg-info|\.pnp\.[^/]+)$)/;
const ENV_FILE = /^\.env(?:rc|\..*)?$/;
/** Ignored in many projects, and without them a run in a worktree would lose its instructions and its hooks' scripts. */
const AGENT_SETUP =
  /(?:^|\/)(?:(?:CLAUDE|AGENTS)(?:\.local|\.override)?\.md$|\.claude\/(?:hooks|rules|scripts)\/|\.claude\/[^/]+\.(?:md|sh|py|[cm]?js)$)/;
/** Files that record that something is built or running, which would be false in the worktree. */
const STATE_FILE = /\.(?:log|pid|tsbuildinfo|stamp)$|cache$/;
/** These tools create their own virtual environments and find them by path, so a copy would be of no use. */
const TEST_RUNNERS = ['.tox', '.nox'];

export interface FileToCopy {
  /** From the checkout's top directory. */
  path: string;
  isDependency: boolean;
}

/** The rules of the checkout's .worktreeinclude, which has the syntax of .gitignore. */
export function loadIncludeRules(checkout: string): Ignore | undefined {
  const path = join(checkout, INCLUDE_FILE);
  if (!statOf(path)) return undefined;
  return ignore({ ignorecase: false }).add(readText(path));
}

const isVirtualEnvironment = (folder: string): boolean => Boolean(statOf(join(folder, 'pyvenv.cfg')));

/** `ignored` and `untracked` are paths as `git status` lists them. A path that matches a `!` rule is never copied. */
export function selectFilesToCopy(
  checkout: string,
  ignored: string[],
  untracked: string[],
  rules: Ignore | undefined,
): FileToCopy[] {
  const absolute = (path: string): string => join(checkout, path);
  const isFolder = (path: string): boolean => statOf(absolute(path))?.isDirectory() === true;
  const matchRules = (path: string) => rules?.test(isFolder(path) ? `${path}/` : path);

  // Git lists the files of a virtual environment, and not its directory, if it has its own .gitignore or is not
  // ignored.
  const listedInParts = [...ignored, ...untracked].flatMap((path) =>
    path.endsWith('/pyvenv.cfg') ? dirname(path) : [],
  );
  const entries = ignored
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => !listedInParts.some((folder) => path.startsWith(`${folder}/`)));
  const isInCache = (path: string): boolean =>
    dirname(path) !== '.' && Boolean(statOf(absolute(`${dirname(path)}/CACHEDIR.TAG`)));

  function dependenciesAt(path: string): string[] {
    if (DEPENDENCIES.test(path) || isVirtualEnvironment(absolute(path))) return [path];
    if (TEST_RUNNERS.includes(basename(path))) return [];
    return listNames(absolute(path)).flatMap((name) =>
      isVirtualEnvironment(absolute(`${path}/${name}`)) ? `${path}/${name}` : [],
    );
  }

  const dependencies = new Set([...listedInParts, ...entries.flatMap(dependenciesAt)]);

  function includedAt(path: string, isRealFolder: boolean): string[] {
    if (dependencies.has(path)) return [];
    if (matchRules(path)?.ignored) return [path];
    const isOtherCheckout = statOf(absolute(`${path}/.git`));
    if (!isRealFolder || isOtherCheckout || !canAccess(absolute(path), constants.R_OK)) return [];
    return readdirSync(absolute(path), { withFileTypes: true }).flatMap((entry) =>
      includedAt(`${path}/${entry.name}`, entry.isDirectory()),
    );
  }

  const included = rules ? entries.flatMap((path) => includedAt(path, isFolder(path))) : [];
  const isEnvFile = (path: string): boolean => ENV_FILE.test(basename(path));
  const others = rules ? [] : entries.filter((path) => !STATE_FILE.test(path) && !isInCache(path));
  // Other folders in `.claude` may be whole checkouts.
  const listInside = (path: string): string[] =>
    /(?:^|\/)\.claude(?:$|\/(?:hooks|rules|scripts)(?:\/[^/]+){0,3}$)/.test(path) && isFolder(path)
      ? listNames(absolute(path)).flatMap((name) => listInside(`${path}/${name}`))
      : [path];
  const setup = entries.flatMap(listInside).filter((path) => AGENT_SETUP.test(path));
  const small = [...new Set([...entries.filter(isEnvFile), ...setup, ...others])]
    .filter((path) => isSmallText(absolute(path)))
    .slice(0, MAX_SMALL_FILES);
  return [...new Set([...dependencies, ...included, ...small])]
    .filter((path) => !matchRules(path)?.unignored)
    .map((path) => ({ path, isDependency: dependencies.has(path) }));
}

/** A binary file is most likely built from the checkout's code. */
function isSmallText(path: string): boolean {
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size > MAX_SMALL_FILE_BYTES || !canAccess(path, constants.R_OK)) return false;
  return !stats.size || !readFileSync(path).includes(0);
}
