// Makes a worktree in which a project can run: with its submodules, and its own copies of the ignored files that it needs.

import { mkdirSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findRepositoryTop } from '../../util/paths.ts';
import { decodeBase64, nonEmptyLines, type RunGitStep } from './call-step.ts';
import { type CopierOptions, createCopier, type WorktreeCopier } from './worktree-copies.ts';
import { type FileToCopy, loadIncludeRules, selectFilesToCopy } from './worktree-files.ts';

export interface WorktreeOptions extends CopierOptions {
  /** Any directory in the checkout. */
  folder: string;
  commit: string;
  runStep: RunGitStep;
}

export interface NewWorktree {
  /** The directory in the worktree that corresponds to the `folder` of the options. */
  folder: string;
  /** The ignored paths that were copied, from the top directory. */
  copied: string[];
  missingSubmodules: string[];
  copier: WorktreeCopier;
  /** Makes it like a new worktree of that commit, which is far quicker than making one. It leaves submodules as they are. */
  reset(commit: string): Promise<void>;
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
  const copied: FileToCopy[] = [];
  for (const { prefix, ignored, untracked } of records) {
    const files: FileToCopy[] = [];
    for (const file of selectFilesToCopy(checkout, ignored, untracked, rules))
      if (await copier.copy(file)) files.push(file);
    copier.relocate();
    const { dependencies, ignoreRules } = describeCopies(files, prefix);
    if (files.length) await runStep(join(top, prefix), 'note_copied', dependencies, ignoreRules);
    copied.push(...files);
  }

  const folder = join(top, relative(checkout, options.folder));
  mkdirSync(folder, { recursive: true });
  const missingSubmodules = records.flatMap(({ kind, prefix }) => (kind === 'missing' ? prefix : []));

  async function reset(commit: string): Promise<void> {
    const { dependencies, ignoreRules } = describeCopies(copied, '');
    await runStep(top, 'reset_worktree', [commit, ...dependencies], ignoreRules);
    await copier.refresh();
    mkdirSync(folder, { recursive: true });
  }
  return { folder: realpathSync(folder), copied: copied.map(({ path }) => path), missingSubmodules, copier, reset };
}

/** What the git steps are told of the copies in the repository at `prefix`. */
const describeCopies = (files: FileToCopy[], prefix: string): { dependencies: string[]; ignoreRules: string } => ({
  dependencies: files.flatMap(({ path, isDependency }) => (isDependency ? path.slice(prefix.length) : [])),
  ignoreRules: files.map(({ path }) => ignoreRuleFor(path.slice(prefix.length))).join('\n'),
});

/** A rule that matches just this path. A rule cannot hold a newline, so a wildcard stands for one. */
function ignoreRuleFor(path: string): string {
  const escaped = path.replace(/[[\]*?\\ ]/g, '\\$&');
  return `/${escaped.replaceAll('\n', '?')}`;
}
