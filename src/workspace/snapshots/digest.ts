// A digest of all the files in a tree, which shows whether anything has changed.
import { type FileTree, isFolder } from '../../core/snapshots.ts';
import { digestOf } from '../files/text-file.ts';

export function digestOfTree(tree: FileTree | undefined): string | undefined {
  if (!tree) return undefined;
  const lines = [...tree].filter(([, entry]) => !isFolder(entry)).map(([path, entry]) => `${path} ${entry}`);
  return digestOf(lines.sort().join('\n'));
}
