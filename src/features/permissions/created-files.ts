// Enforces `deny: write(…)` rules on files that a command creates. The sandbox can protect only paths that already
// exist.

import { cpSync, mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { PermissionRule } from '../../core/rules.ts';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { findRestrictedPaths } from '../../workspace/files/path-rules.ts';

export interface MovedPath {
  /** Relative to the workspace's root. */
  path: string;
  rule: string;
  keptAt: string;
}

/**
 * Notes which existing paths match the rules. The returned function moves every path that has come to match since then
 * into the run's data directory.
 */
export function watchForCreatedFiles(workspace: Workspace, rules: PermissionRule[], ref: string): () => MovedPath[] {
  const { root, worktreesDir } = workspace;
  const containsDataDir = isInside(root, worktreesDir);
  const shouldSkip = (folder: string): boolean => {
    if (!isInside(root, folder)) return !isInside(folder, root);
    return containsDataDir && workspace.access(folder) === 'hidden';
  };
  const findMatches = ({ pattern }: PermissionRule): string[] =>
    findRestrictedPaths(workspace, pattern, shouldSkip).filter(
      (path) => isInside(root, path) && !isInside(path, worktreesDir),
    );
  const before = new Set(rules.flatMap(findMatches));
  // A file that was only moved along with its directory is not new. Its inode shows that.
  const inodes = new Set([...before].map((path) => statOf(path)?.ino));

  return () =>
    rules.flatMap((rule) =>
      findMatches(rule)
        .filter((path) => !before.has(path) && !inodes.has(statOf(path)?.ino ?? -1))
        .map((path) => {
          const keptAt = join(dirname(worktreesDir), 'denied', ref, relative(root, path));
          mkdirSync(dirname(keptAt), { recursive: true });
          cpSync(path, keptAt, { recursive: true, verbatimSymlinks: true });
          removeFolder(path);
          return { path: relative(root, path), rule: rule.text, keptAt };
        }),
    );
}
