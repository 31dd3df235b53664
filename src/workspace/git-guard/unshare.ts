// Replaces the hard-linked control files in a copy of a git directory by real copies. A command can write the originals
// in place, and a rollback would then restore what the guard had removed.

import { copyFileSync, renameSync } from 'node:fs';
import { isInside } from '../../util/paths.ts';
import { bufferOf, lstatAt, realPathAt, toByteString } from './byte-paths.ts';
import { visitControlFiles } from './control-files.ts';
import { createRepositorySearch, searchToEnd } from './find-repositories.ts';

export function unshareControlFiles(gitFolder: string): void {
  const folder = realPathAt(toByteString(gitFolder));
  if (!folder) return;
  const inner = searchToEnd(createRepositorySearch(), [`${folder}/modules`, `${folder}/worktrees`]);
  visitControlFiles([folder, ...inner], { home: '', configs: [] }, ({ path }) => {
    const stats = lstatAt(path);
    if (!isInside(folder, path) || !stats?.isFile() || stats.nlink === 1) return;
    copyFileSync(bufferOf(path), bufferOf(`${path}.lock`));
    renameSync(bufferOf(`${path}.lock`), bufferOf(path));
  });
}
