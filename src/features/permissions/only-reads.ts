// Finds the commands of a line that only read, and so need no approval. Where there is no sandbox this is the only
// guard, so whatever cannot be told from the line's text and the files as they are now is left to the user.

import { delimiter, isAbsolute, join, relative } from 'node:path';
import { matchesWildcard } from '../../core/rules.ts';
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import type { Workspace } from '../../core/workspace.ts';
import { readText } from '../../formats/user-files.ts';
import { ancestorsAndSelf, entriesOf, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { credentialPaths, findGitCommonDir } from '../../workspace/sandbox/mounts.ts';
import type { CommandLine } from '../../workspace/syntax/command-line.ts';
import { classifyReading, type ReadingProgram, searchedPaths } from './reading-programs.ts';

const MAX_WORKING_DIRS = 16;
const MAX_WILDCARD_MATCHES = 2000;
const MAX_SEARCHED_ENTRIES = 20_000;
/** Variables that decide which program a name stands for, or what that program loads and runs. */
const STEERING_VARIABLE = /PATH$|^(?:LD|DYLD|GIT|BASH|XDG|GREP|RIPGREP)_|^(?:HOME|ENV|VIRTUAL_ENV|\w*PAGER)$/;
/** The settings through which a repository makes `git status` or `git diff` run a program, or look elsewhere. */
const GIT_SETTING_THAT_RUNS =
  /\[\s*(?:include|filter|diff|gpg|submodule)|(?:fsmonitor|hooksPath|worktree\w*|promisor|partialClone)\s*(?:=|$)/im;

export interface ReadingContext {
  workspace: Workspace;
  /** The shell's working directory. */
  folder: string;
  /** The names of the variables that earlier commands have exported. */
  variables: string[];
  /** Whether a deny or ask rule covers the reading of some files. */
  hasReadRules: boolean;
}

/** Returns those of `line.commands` that only read. */
export function findReadingCommands(line: CommandLine, context: ReadingContext): Set<string[]> {
  const found = new Set<string[]>();
  if (!line.isPlain || context.variables.some((name) => STEERING_VARIABLE.test(name))) return found;
  const folders = findWorkingDirs(line, context);
  if (!folders) return found;
  if (!line.reads.every((name) => folders.every((folder) => mayRead(name, 'files', folder, context)))) return found;
  // A rule that allows writing must not let `echo` reach what the file tools may not, such as git's hooks.
  const { workspace } = context;
  const written = line.writes.flatMap((name) => folders.flatMap((folder) => readingsOf(name, folder, workspace)));
  if (written.some((path) => workspace.access(realPathOf(path)) !== 'rw')) return found;
  for (const command of line.commands) {
    // A redirection after a `cd` names another file than the one that rules and grants were matched against.
    const isReading =
      command[0] === 'cd'
        ? !line.writes.length
        : folders.every((folder) => onlyReads(command, line.wildcards, folder, context));
    if (isReading) found.add(command);
  }
  return found;
}

/** Every directory that a command of the line may run in. Undefined if one is unknown, or outside the workspace. */
function findWorkingDirs({ commands, wildcards }: CommandLine, context: ReadingContext): string[] | undefined {
  const { workspace } = context;
  const folders = new Set([resolveHostPath(workspace, context.folder)]);
  for (const [name = '', target = '-', ...more] of commands) {
    if (name === 'pushd' || name === 'popd') return undefined;
    if (name !== 'cd') continue;
    if (target.startsWith('-') || more.length || wildcards.includes(target) || workspace.env.CDPATH) return undefined;
    for (const folder of [...folders]) for (const path of readingsOf(target, folder, workspace)) folders.add(path);
    if (folders.size > MAX_WORKING_DIRS) return undefined;
  }
  // A directory that is missing is one that an earlier command of the line may make, with anything in it.
  const isKnown = (folder: string): boolean =>
    statOf(folder) !== undefined &&
    isInside(workspace.root, realPathOf(folder)) &&
    workspace.access(realPathOf(folder)) !== 'hidden';
  return [...folders].every(isKnown) ? [...new Set([...folders].map(realPathOf))] : undefined;
}

/** The paths that a name may stand for. They differ where `..` follows a link, which the kernel resolves first. */
function readingsOf(name: string, folder: string, workspace: Workspace): string[] {
  const path = isAbsolute(name) || /^~(?:\/|$)/.test(name) ? name : `${folder}/${name}`;
  const asWritten = path.replace(/^~/, () => workspace.env.HOME ?? '~');
  return [resolveHostPath(workspace, path), ...(name.split('/').includes('..') ? [asWritten] : [])];
}

function onlyReads([name = '', ...words]: string[], wildcards: string[], folder: string, context: ReadingContext) {
  const { workspace } = context;
  // A wildcard can match a file whose name reads like an option, or a link that leads elsewhere.
  const expanded = words.map((word) => (wildcards.includes(word) ? expand(word, folder, workspace) : [word]));
  if (!expanded.every((each) => each !== undefined)) return false;
  const reading = classifyReading([name, ...expanded.flat()]);
  if (!reading || mayBeReplaced(name, folder, workspace)) return false;
  // Even `echo` shows the names that a wildcard matches.
  if (reading.reads === 'nothing')
    return expanded.every(([, ...matches]) => matches.every((each) => mayRead(each, 'names', folder, context)));
  if (name === 'git' && !workspace.sandbox && !isOrdinaryRepository(folder, workspace.root)) return false;
  if (reading.reads === 'trees' && hasRestrictedFiles(context)) return false;
  const named = reading.args.flatMap((arg) => {
    if (arg.startsWith('--')) return /=(.+)/s.exec(arg)?.[1] ?? [];
    // Git names a file of a commit as COMMIT:PATH.
    return name === 'git' ? [arg, arg.slice(arg.lastIndexOf(':') + 1)] : arg;
  });
  // Git can show a file that no longer exists.
  if (name === 'git' && reading.reads === 'trees' && named.some(isSecretsFile)) return false;
  if (!named.every((each) => mayRead(each, reading.reads, folder, context))) return false;
  const isSearch = name === 'git' ? words.slice(0, 2).includes('grep') : reading.reads === 'trees';
  const isUnconfinedSearch = isSearch && !workspace.sandbox;
  return !isUnconfinedSearch || !mayFindSecrets(name, reading.args, folder, workspace);
}

/** Whether a search could come upon a file of secrets. In a tree that is too large to look through, it could. */
function mayFindSecrets(program: string, args: string[], folder: string, workspace: Workspace): boolean {
  const named = searchedPaths(args)
    .flatMap((name) => readingsOf(name, folder, workspace))
    .filter(statOf);
  const pending = named.length ? named : [folder];
  const skipsDotFiles = program === 'rg' && !args.some((arg) => /^-[^-]*[ug]|^--(?:hidden|i?glob)/.test(arg));
  let budget = MAX_SEARCHED_ENTRIES;
  for (let each = pending.pop(); each; each = pending.pop()) {
    for (const entry of entriesOf(each)) {
      if (/^(?:node_modules|\.git)$/.test(entry.name) || (skipsDotFiles && entry.name.startsWith('.'))) continue;
      const path = join(each, entry.name);
      if (--budget < 0 || (entry.isFile() && isSecretsFile(relative(workspace.root, path)))) return true;
      if (entry.isDirectory()) pending.push(path);
    }
  }
  return false;
}

const isSecretsFile = (path: string): boolean => settingsFileKind(path) === 'secrets';

function mayRead(name: string, reads: ReadingProgram['reads'], folder: string, { workspace }: ReadingContext): boolean {
  if (name === '/dev/null') return true;
  // Bash opens a connection for /dev/tcp/HOST/PORT, and /proc/self is another process for the command than it is here.
  if (/^\/+(?:dev|proc)\//.test(name)) return false;
  return readingsOf(name, folder, workspace)
    .filter(statOf)
    .map(realPathOf)
    .every((path) => {
      if (workspace.access(path) === 'hidden' || workspace.needsApprovalToRead(path)) return false;
      const { root, sandbox } = workspace;
      if (!isInside(root, path) && !(sandbox && isInside(sandbox.realTmp, path))) return false;
      if (reads === 'names') return true;
      return statOf(path)?.isDirectory() ? reads === 'trees' : !isSecretsFile(relative(root, path));
    });
}

/** Whether a search through the workspace, or through its history, could come upon a file that is not for the model. */
function hasRestrictedFiles({ hasReadRules, workspace }: ReadingContext): boolean {
  const { root, env, sandbox, worktreesDir } = workspace;
  const hidden = [worktreesDir, ...(env.HOME ? credentialPaths(env.HOME) : [])];
  return hasReadRules || (!sandbox && hidden.some((path) => isInside(root, path)));
}

/** The word itself, and at least every name that the shell would put in its place. Undefined if that is not known. */
function expand(word: string, folder: string, workspace: Workspace): string[] | undefined {
  const parts = word.split('/');
  const firstWildcard = parts.findIndex((part) => /[*?]/.test(part));
  let prefixes = [parts.slice(0, firstWildcard).join('/') + (firstWildcard ? '/' : '')];
  for (const part of parts.slice(firstWildcard)) {
    const isWildcard = /[*?]/.test(part);
    // In an older bash, `.*` matches `..` too.
    if (isWildcard && part.startsWith('.')) return undefined;
    const pattern = part.replaceAll('?', '*');
    prefixes = prefixes.flatMap((prefix) => {
      if (!isWildcard) return `${prefix}${part}/`;
      return readingsOf(prefix || '.', folder, workspace)
        .flatMap(entriesOf)
        .filter(({ name }) => !name.startsWith('.') && matchesWildcard(name, pattern))
        .map(({ name }) => `${prefix}${name}/`);
    });
    if (prefixes.length > MAX_WILDCARD_MATCHES) return undefined;
  }
  return [word, ...prefixes.map((prefix) => prefix.slice(0, -1))];
}

/** Commands have the project's virtual environment and its `node_modules/.bin` at the front of their PATH. */
function mayBeReplaced(program: string, folder: string, { root, env }: Workspace): boolean {
  const projectBins = ancestorsAndSelf(folder).flatMap((each) => [
    join(each, 'node_modules/.bin'),
    join(each, '.venv/bin'),
    ...entriesOf(each).flatMap(({ name }) => (statOf(join(each, name, 'pyvenv.cfg')) ? join(each, name, 'bin') : [])),
  ]);
  if (projectBins.some((bin) => statOf(join(bin, program)))) return true;
  return (env.PATH ?? '').split(delimiter).some((bin) => {
    const path = isAbsolute(bin) ? join(bin, program) : join(folder, bin, program);
    return statOf(path) && (!isAbsolute(bin) || isInside(root, path) || isInside(root, realPathOf(path)));
  });
}

/** Whether git, run in `folder`, uses the workspace's own repository, and that has no setting which runs a program. */
function isOrdinaryRepository(folder: string, root: string): boolean {
  const isAnotherRepository = (each: string): boolean =>
    Boolean(statOf(join(each, 'HEAD')) || (each !== root && statOf(join(each, '.git'))));
  if (ancestorsAndSelf(folder).some((each) => isInside(root, each) && isAnotherRepository(each))) return false;
  const gitDir = findGitCommonDir(root);
  if (!gitDir) return !ancestorsAndSelf(root).some((each) => statOf(join(each, '.git')));
  // `git status` runs this hook when it refreshes the index.
  if (statOf(join(gitDir, 'hooks/post-index-change')) || statOf(join(gitDir, 'commondir'))) return false;
  try {
    return !GIT_SETTING_THAT_RUNS.test(readText(join(gitDir, 'config')));
  } catch {
    return false;
  }
}
