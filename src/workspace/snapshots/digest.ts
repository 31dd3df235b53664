// One short name for the state of all the files.
import { type FileTree, isFolder } from '../../core/snapshots.ts';
import { digestOf } from '../files/text-file.ts';

export const digestOfTree = (tree: FileTree | undefined): string | undefined =>
  tree &&
  digestOf(
    [...tree]
      .flatMap(([path, thing]) => (isFolder(thing) ? [] : [`${path} ${thing}`]))
      .sort()
      .join('\n'),
  );
