// The repositories that a workspace lies in or holds when a run begins: what they track, and a copy of each git folder.
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isInside, statOf } from '../../../util/paths.ts';
import { isGitFolder, keepGitFolder } from './folder-copy.ts';
import { readIndex, type TrackedFile } from './index-file.ts';

export interface RepositoryRecord {
  /** From the workspace's root: the top of its work tree, and the git folder that has its objects and refs. */
  folder: string;
  gitFolder: string;
  /** Of a linked worktree: its own part of `gitFolder`. */
  worktreePart?: string;
  /** From the run's folder. Absent if it was not kept. */
  copy?: string;
}

export interface RepositoryOptions {
  root: string;
  env: NodeJS.ProcessEnv;
  /** Where the copies go. Absent for a child, whose parent has them. */
  copiesFolder?: string;
  maxCopiedBytes: number;
  /** Told of the tracked files, from the root, that would otherwise be left out. */
  follow(paths: string[]): void;
  /** Whether snapshots may leave contents to git. */
  refersToGit: boolean;
}

export interface RepositoryFinder {
  /** Take in the repository whose work tree begins at, or lies above, this folder of the workspace. */
  add(folder: string, options: { isIgnored: boolean }): Promise<void>;
  /** By the path from the root. */
  tracked: Map<string, TrackedFile>;
  /** Waits for the copies. */
  finish(): Promise<RepositoryRecord[]>;
}

/** Snapshots leave such folders out, unless git tracks something in them. */
const IN_GENERATED_FOLDER = /(?:^|\/)(?:node_modules|site-packages|__pycache__)\//;

export function findRepositories(options: RepositoryOptions): RepositoryFinder {
  const { root, env, copiesFolder, maxCopiedBytes, follow, refersToGit } = options;
  const records: RepositoryRecord[] = [];
  const copies: Promise<unknown>[] = [];

  /** A submodule's git folder lies within its parent's, and a linked worktree shares one. Each is copied once. */
  function keep(record: RepositoryRecord, copiesFolder: string): Promise<void> {
    const gitFolder = resolve(root, record.gitFolder);
    const outer = records.find((other) => other !== record && isInside(resolve(root, other.gitFolder), gitFolder));
    const name = records.length > 1 ? `git-${records.length}` : 'git';
    async function copyName(): Promise<string | undefined> {
      if (!outer)
        return (await keepGitFolder(gitFolder, join(copiesFolder, name), maxCopiedBytes, env)) ? name : undefined;
      await copies[records.indexOf(outer)];
      return outer.copy && join(outer.copy, relative(resolve(root, outer.gitFolder), gitFolder));
    }
    return copyName().then((copy) => void Object.assign(record, { copy }));
  }

  const finder: RepositoryFinder = {
    tracked: new Map(),

    async add(folder, { isIgnored }) {
      const cwd = join(root, folder);
      const found = repositoryAt(folder ? cwd : topOf(root));
      if (!found) return;
      const record: RepositoryRecord = { folder: relative(root, found.top), gitFolder: relative(root, found.common) };
      if (found.own !== found.common) record.worktreePart = relative(found.common, found.own);
      records.push(record);
      const copying = copiesFolder ? keep(record, copiesFolder) : undefined;
      copies.push(copying ?? Promise.resolve());
      if (isIgnored) return;

      const { files, ignored } = await readIndex(found.own, { cwd, env });
      const fromRoot = (path: string): string => (folder ? `${folder}/${path}` : path);
      follow([...ignored, ...[...files.keys()].filter((path) => IN_GENERATED_FOLDER.test(path))].map(fromRoot));
      // Links always succeed in the end, but a copy to another file system is refused if it is large.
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

const topOf = (folder: string): string =>
  statOf(join(folder, '.git')) || dirname(folder) === folder ? folder : topOf(dirname(folder));

/** `own` has the index. It differs from `common` in a linked worktree. */
function repositoryAt(top: string): { top: string; own: string; common: string } | undefined {
  const pointedTo = (file: string): string | undefined =>
    statOf(file)?.isFile()
      ? resolve(
          dirname(file),
          readFileSync(file, 'utf8')
            .replace(/^gitdir:/, '')
            .trim(),
        )
      : undefined;
  try {
    const own = realpathSync(pointedTo(join(top, '.git')) ?? join(top, '.git'));
    const common = realpathSync(pointedTo(join(own, 'commondir')) ?? own);
    return isGitFolder(common) ? { top, own, common } : undefined;
  } catch {
    return undefined;
  }
}
