// Makes a worktree in which a project can run: with its submodules, and its own copies of the ignored files that it needs.

import { lstatSync, mkdirSync, realpathSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { findRepositoryTop, isInside, statOf } from '../../util/paths.ts';
import { formatBytes } from '../../util/text.ts';
import { type CopiedFile, copyTree } from '../files/copy.ts';
import type { PathMapping } from '../files/path-mapping.ts';
import { relocateCopiedFiles } from '../files/relocate.ts';
import { resolveWriteTarget } from '../files/text-file.ts';
import { decodeBase64, nonEmptyLines, type RunGitStep } from './call-step.ts';
import { folderAliases } from './origin.ts';
import { type FileToCopy, loadIncludeRules, selectFilesToCopy } from './worktree-files.ts';

const MAX_COPIED_BYTES = 20e9;

export interface WorktreeOptions {
  /** Any directory in the checkout. */
  folder: string;
  /** The new worktree's top directory. Its parent is a real path. */
  top: string;
  commit: string;
  runStep: RunGitStep;
  /** Whether the run may not read a real path. Such a file is not copied. */
  isHidden(path: string): boolean;
  /** The user's `$PWD`, which may lead to the checkout through a link. */
  shellsFolder?: string;
  signal?: AbortSignal;
}

export interface NewWorktree {
  /** The directory in the worktree that corresponds to the `folder` of the options. */
  folder: string;
  /** The ignored paths that were copied, from the top directory. */
  copied: string[];
  missingSubmodules: string[];
}

export async function createWorktree(options: WorktreeOptions): Promise<NewWorktree> {
  const { top, runStep } = options;
  const checkout = findRepositoryTop(options.folder);
  const rules = loadIncludeRules(checkout);
  const records = nonEmptyLines(await runStep(options.folder, 'add_worktree', [top, options.commit])).map((line) => {
    const [kind, prefix = '', ...status] = decodeBase64(line).split('\0');
    const pathsWithStatus = (code: string): string[] =>
      status.flatMap((entry) => (entry.startsWith(code) ? prefix + entry.slice(3) : []));
    return { kind, prefix, ignored: pathsWithStatus('!!'), untracked: pathsWithStatus('??') };
  });

  const copier = createCopier(checkout, options);
  const copied: string[] = [];
  for (const { prefix, ignored, untracked } of records) {
    const files: FileToCopy[] = [];
    for (const file of selectFilesToCopy(checkout, ignored, untracked, rules))
      if (await copier.copy(file)) files.push(file);
    const paths = files.map(({ path }) => path);
    const dependencies = files.flatMap(({ path, isDependency }) => (isDependency ? path.slice(prefix.length) : []));
    copier.relocate();
    const ignoreRules = paths.map((path) => ignoreRuleFor(path.slice(prefix.length)));
    if (paths.length) await runStep(join(top, prefix), 'note_copied', dependencies, ignoreRules.join('\n'));
    copied.push(...paths);
  }

  const folder = join(top, relative(checkout, options.folder));
  mkdirSync(folder, { recursive: true });
  const missingSubmodules = records.flatMap(({ kind, prefix }) => (kind === 'missing' ? prefix : []));
  return { folder: realpathSync(folder), copied, missingSubmodules };
}

/** A rule that matches just this path. A rule cannot hold a newline, so a wildcard stands for one. */
function ignoreRuleFor(path: string): string {
  const escaped = path.replace(/[[\]*?\\ ]/g, '\\$&');
  return `/${escaped.replaceAll('\n', '?')}`;
}

function createCopier(checkout: string, { top, isHidden, shellsFolder, signal }: WorktreeOptions) {
  const moves: PathMapping[] = folderAliases(checkout, shellsFolder).map((from) => ({ from, to: top }));
  let unrelocated: CopiedFile[] = [];
  let bytes = 0;

  function skips(path: string, stats: Stats): boolean {
    // The cache of build tools, which is large and holds the checkout's code.
    if (path.endsWith('/node_modules/.cache') || path === top || isHidden(path)) return true;
    bytes += stats.size;
    if (bytes <= MAX_COPIED_BYTES) return false;
    throw new Error(
      `There are over ${formatBytes(MAX_COPIED_BYTES)} of ignored files to copy. Leave some out with !PATH in .worktreeinclude.`,
    );
  }

  return {
    /**
     * Returns whether the file was copied. This runs outside the sandbox, so it must not follow a link to another
     * place.
     */
    async copy({ path, isDependency }: FileToCopy): Promise<boolean> {
      const original = join(checkout, path);
      const target = join(top, path);
      const isInPlace = isInside(top, target) && (await resolveWriteTarget(dirname(target))) === dirname(target);
      if (!isInPlace || !statOf(original) || statOf(dirname(target))?.isFile() || isHidden(original)) return false;
      if (realpathSync(dirname(original)) !== dirname(original) || lstatSync(target, { throwIfNoEntry: false }))
        return false;

      // A link out of the checkout is replaced by a copy of what it leads to, which the run may then change.
      const real = realpathSync(original);
      if (isHidden(real) || isInside(real, checkout)) return false;
      const source = isInside(checkout, real) ? original : real;
      if (source !== original) moves.push({ from: source, to: target });
      mkdirSync(dirname(target), { recursive: true });
      unrelocated = unrelocated.concat(await copyTree(source, target, { skips, signal }));

      // The worktree's commit may not ignore this directory, and the model may well run "git add -A".
      const rules = join(target, '.gitignore');
      const isFolder = lstatSync(target, { throwIfNoEntry: false })?.isDirectory();
      if (isDependency && isFolder && !lstatSync(rules, { throwIfNoEntry: false })) writeFileSync(rules, '*\n');
      return true;
    },
    /** Rewrites the checkout's paths to the worktree's, in the files copied since the last call. */
    relocate: () => relocateCopiedFiles(unrelocated.splice(0), moves),
  };
}
