// Scanning a replica: which of its files are synced, and the current entry of each. Paths are relative to the tree's
// directory.

import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from 'node:fs';
import { basename, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { codeOf, messageOf, StorageError } from '../../../../src/util/errors.ts';
import { digestOfContent } from '../../../../src/workspace/snapshots/store.ts';
import type { TreePaths } from '../tree-paths.ts';

export const MAX_FILE_BYTES = 2e8;
/** A file can change again within one tick of the file system's clock, and keep its timestamps. */
const CLOCK_TICK_MS = 20;

const ALWAYS_IGNORED = ['node_modules', '__pycache__', '.venv'];
/** Git's locks, and a trial's databases, belong to the processes of one machine. */
const MACHINE_LOCAL = /\/\.git\/.*\.lock$|\/\.trials\/[^/]+\/home\/(?:indexes|locks)$/;
/**
 * No ignore rule applies to git's own files, a driver's carried files, or a trial's workspace, whose tests may run
 * elsewhere.
 */
const NEVER_IGNORED = /^carried\b|(?:^|\/)annex\/\.|\/\.git(?:\/|$)/;
/** A worktree and its repository refer to each other by absolute paths, which differ between machines. */
const HOLDS_ABSOLUTE_PATHS = /\/\.git$|\/\.git\/worktrees\/[^/]+\/gitdir$/;

const GONE_CODES = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'ENXIO'];

/** Returns undefined if the path is gone. An unexpected failure throws, so that it is not taken for a deletion. */
function unlessGone<T>(read: () => T, ifForbidden?: T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'EACCES') return ifForbidden;
    if (GONE_CODES.includes(String(codeOf(error)))) return undefined;
    throw new StorageError(`A file could not be read: ${messageOf(error)}.`);
  }
}

export const readStats = ({ folder }: TreePaths, path: string): Stats | undefined =>
  unlessGone(() => lstatSync(join(folder, path)));

/** Equal stamps mean that a file is unchanged. A file that changed too recently to tell has an empty stamp. */
export const stampOf = ({ ino, size, mode, mtimeMs, ctimeMs }: Stats): string =>
  Date.now() - ctimeMs < CLOCK_TICK_MS ? '' : `${ino} ${size} ${mode} ${mtimeMs} ${ctimeMs}`;

export const translateGitPaths = (path: string, content: Buffer, translate: (text: string) => string): Buffer =>
  HOLDS_ABSOLUTE_PATHS.test(path) ? Buffer.from(translate(content.toString())) : content;

export type LocalFile = { entry?: string; content?: Buffer; isForbidden?: boolean };

/**
 * The entry is `file MODE DIGEST SIZE`, `link TARGET` or `folder MODE`. A path that is gone or cannot be synced has
 * none.
 */
export function readLocalFile(treePaths: TreePaths, path: string, stats: Stats | undefined): LocalFile {
  const absolute = join(treePaths.folder, path);
  function read(): LocalFile {
    if (stats?.isDirectory()) return { entry: `folder ${((stats.mode & 0o777) | 0o700).toString(8)}` };
    if (stats?.isSymbolicLink()) return { entry: `link ${treePaths.toStored(readlinkSync(absolute))}` };
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return {};
    // A command may have put a link or a pipe in its place by now.
    const file = openSync(absolute, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const content = translateGitPaths(path, readFileSync(file), treePaths.toStored);
      return {
        content,
        entry: `file ${(stats.mode & 0o777).toString(8)} ${digestOfContent(content)} ${content.length}`,
      };
    } finally {
      closeSync(file);
    }
  }
  return unlessGone(read, { isForbidden: true }) ?? {};
}

export interface ScanResult {
  found: Map<string, Stats>;
  leftOut: string[];
  /** Directories that cannot be read. Their files are assumed to be unchanged. */
  forbidden: string[];
}

/** A file that has been synced once stays synced, whatever .gitignore says. */
export function scan(treePaths: TreePaths, roots: string[], isSynced: (path: string) => boolean): ScanResult {
  const result: ScanResult = { found: new Map(), leftOut: [], forbidden: [] };

  function visit(path: string, rules: [string, Ignore][]): void {
    const stats = readStats(treePaths, path);
    if (!stats || MACHINE_LOCAL.test(path)) return;
    const isNeverIgnored = NEVER_IGNORED.test(path);
    const isLeftOut =
      stats.size > MAX_FILE_BYTES || (!isNeverIgnored && !isSynced(path) && isIgnored(path, stats, rules));
    if (isLeftOut) {
      result.leftOut.push(path);
      return;
    }
    result.found.set(path, stats);
    if (!stats.isDirectory()) return;
    const names = unlessGone(() => listDirectory(join(treePaths.folder, path)));
    if (!names) {
      result.forbidden.push(path);
      return;
    }
    const file = `${path}/.gitignore`;
    const hasRules = !isNeverIgnored && names.includes('.gitignore');
    const gitignore = hasRules ? readLocalFile(treePaths, file, readStats(treePaths, file)).content : undefined;
    const below: typeof rules = gitignore
      ? [[path, ignore({ ignorecase: false }).add(new TextDecoder().decode(gitignore))], ...rules]
      : rules;
    for (const name of names) visit(`${path}/${name}`, below);
  }
  for (const root of roots) visit(root, []);
  return result;
}

function listDirectory(folder: string): string[] {
  accessSync(folder, constants.X_OK);
  return readdirSync(folder);
}

/** The nearest .gitignore that has a rule for the path decides. */
function isIgnored(path: string, stats: Stats, rules: [string, Ignore][]): boolean {
  if (ALWAYS_IGNORED.includes(basename(path))) return true;
  for (const [folder, each] of rules) {
    const name = path.slice(folder.length + 1) + (stats.isDirectory() ? '/' : '');
    const { ignored, unignored } = ignore.isPathValid(name) ? each.test(name) : { ignored: false, unignored: false };
    if (ignored || unignored) return ignored;
  }
  return false;
}
