// Finding the repositories in and around a workspace when a run begins: the files that they track, and a copy of each
// git directory.

import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { findRepositoryTop, isInside, statOf } from '../../../util/paths.ts';
import { copyGitFolder, isGitFolder } from './folder-copy.ts';
import { readIndex, type TrackedFile } from './index-file.ts';

/** It is stored with a run's first snapshot. */
export interface RepositoryRecord {
  /** From the workspace's root: the top of its work tree, and the git directory that has its objects and refs. */
  folder: string;
  gitFolder: string;
  /** For a linked worktree: the path of its own directory within `gitFolder`. */
  worktreePart?: string;
  /** The path of the copy, from the run's directory. Absent if no copy was made. */
  copy?: string;
}

export interface RepositoryFinderOptions {
  root: string;
  env: NodeJS.ProcessEnv;
  /** Where the copies go. Absent for a child, whose parent has them. */
  copiesFolder?: string;
  maxCopiedBytes: number;
  /** Receives the files, from the root, that git tracks but that snapshots would otherwise leave out. */
  follow(paths: string[]): void;
  /** Whether snapshots may leave contents to git. */
  refersToGit: boolean;
}

export interface RepositoryFinder {
  /**
   * Adds the repository whose work tree begins at this directory of the workspace. For the root, it may begin higher
   * up.
   */
  add(folder: string, options: { isIgnored: boolean }): Promise<void>;
  /** The files that git tracks, by their path from the root. */
  tracked: Map<string, TrackedFile>;
  /** Waits until the git directories are copied, and empties `tracked`. */
  finish(): Promise<RepositoryRecord[]>;
}

/** Snapshots leave such directories out, unless git tracks something in them. */
const IN_GENERATED_FOLDER = /(?:^|\/)(?:node_modules|site-packages|__pycache__)\//;

export function createRepositoryFinder(options: RepositoryFinderOptions): RepositoryFinder {
  const { root, env, copiesFolder, maxCopiedBytes, follow, refersToGit } = options;
  const records: RepositoryRecord[] = [];
  const copies: Promise<unknown>[] = [];

  /** A submodule's git directory lies within its parent's, and a linked worktree shares one. Each is copied once. */
  async function copyOnce(record: RepositoryRecord, copiesFolder: string): Promise<void> {
    const gitFolder = resolve(root, record.gitFolder);
    const outer = records.find((other) => other !== record && isInside(resolve(root, other.gitFolder), gitFolder));
    if (outer) {
      await copies[records.indexOf(outer)];
      if (outer.copy) record.copy = join(outer.copy, relative(resolve(root, outer.gitFolder), gitFolder));
      return;
    }
    const name = records.length > 1 ? `git-${records.length}` : 'git';
    if (await copyGitFolder(gitFolder, join(copiesFolder, name), maxCopiedBytes, env)) record.copy = name;
  }

  const finder: RepositoryFinder = {
    tracked: new Map(),

    async add(folder, { isIgnored }) {
      const cwd = join(root, folder);
      const found = findGitFolders(folder ? cwd : findRepositoryTop(root));
      if (!found) return;
      const record: RepositoryRecord = { folder: relative(root, found.top), gitFolder: relative(root, found.common) };
      if (found.own !== found.common) record.worktreePart = relative(found.common, found.own);
      records.push(record);
      const copying = copiesFolder ? copyOnce(record, copiesFolder) : undefined;
      copies.push(copying ?? Promise.resolve());
      if (isIgnored) return;

      const { files, ignored } = await readIndex(found.own, { cwd, env });
      const fromRoot = (path: string): string => (folder ? `${folder}/${path}` : path);
      follow([...ignored, ...[...files.keys()].filter((path) => IN_GENERATED_FOLDER.test(path))].map(fromRoot));
      // A copy to another file system is refused if it is large. Without a copy, snapshots must not rely on git's
      // objects.
      if (copiesFolder && statOf(found.common)?.dev !== statOf(copiesFolder)?.dev) {
        await copying;
        if (!record.copy) return;
      }
      if (!refersToGit) return;
      if (!folder) finder.tracked = files;
      else for (const [path, file] of files) finder.tracked.set(fromRoot(path), file);
    },

    async finish() {
      await Promise.all(copies);
      finder.tracked = new Map();
      return records;
    },
  };
  return finder;
}

/** The path that a `.git` or `commondir` file points to. Undefined if `file` is not a regular file. */
function readPointer(file: string): string | undefined {
  if (!statOf(file)?.isFile()) return undefined;
  const text = readFileSync(file, 'utf8');
  return resolve(dirname(file), text.replace(/^gitdir:/, '').trim());
}

/**
 * `own` is the git directory with the index, and `common` the one with objects and refs. They differ in a linked
 * worktree.
 */
function findGitFolders(top: string): { top: string; own: string; common: string } | undefined {
  try {
    const own = realpathSync(readPointer(join(top, '.git')) ?? join(top, '.git'));
    const common = realpathSync(readPointer(join(own, 'commondir')) ?? own);
    return isGitFolder(common) ? { top, own, common } : undefined;
  } catch {
    return undefined;
  }
}
