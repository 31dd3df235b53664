// Holds commands to a rule `deny: write(…)` for paths that do not exist yet, which the sandbox cannot make read-only.
import { cpSync, mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Rule } from '../../core/rules.ts';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { pathsRestrictedBy } from '../../workspace/files/path-rules.ts';

export interface MovedPath {
  /** From the workspace's root. */
  path: string;
  rule: string;
  keptAt: string;
}

/** Notes what the rules name now. The returned function moves to the run's folder whatever they name besides by then. */
export function watchForCreated(workspace: Workspace, rules: Rule[], ref: string): () => MovedPath[] {
  const { root, worktreesDir } = workspace;
  const holdsOwnData = isInside(root, worktreesDir);
  const skips = (folder: string): boolean =>
    isInside(root, folder) ? holdsOwnData && workspace.access(folder) === 'hidden' : !isInside(folder, root);
  const named = ({ pattern }: Rule): string[] =>
    pathsRestrictedBy(workspace, pattern, skips).filter(
      (path) => isInside(root, path) && !isInside(path, worktreesDir),
    );
  const before = new Set(rules.flatMap(named));
  // One that was only moved with its folder is still the user's file.
  const inodes = new Set([...before].map((path) => statOf(path)?.ino));

  return () =>
    rules.flatMap((rule) =>
      named(rule)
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
