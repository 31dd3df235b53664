// The error for a path that does not exist, with similar paths as suggestions.

import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Workspace } from '../core/workspace.ts';
import { clip, closestMatches } from '../util/text.ts';
import { listFilesWithRipgrep } from '../workspace/files/ripgrep.ts';
import { toDisplayPath } from '../workspace/files/workspace-paths.ts';

const MAX_CANDIDATE_FILES = 20_000;

export async function missingPathError(workspace: Workspace, path: string): Promise<Error> {
  const name = clip(basename(path), 255);
  const siblings = await readdir(dirname(path)).catch(() => []);
  const files = siblings.map((sibling) => toDisplayPath(workspace, join(dirname(path), sibling)));
  for await (const file of listFilesWithRipgrep(workspace.root)) {
    files.push(file);
    if (files.length > MAX_CANDIDATE_FILES) break;
  }

  const names = closestMatches(name, [...new Set(files.map((file) => basename(file)))]).slice(0, 5);
  const near = new Set(names.flatMap((each) => files.filter((file) => basename(file) === each)));
  const advice = near.size ? `Near it: ${[...near].slice(0, 5).join(', ')}` : 'Use find to look for it.';
  return new Error(`${clip(toDisplayPath(workspace, path), 300)} does not exist. ${advice}`);
}
