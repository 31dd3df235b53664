// A diff as a line for each file, with how many lines it gained and lost.
import type { FileChange } from '../core/snapshots.ts';
import { pluralize } from '../util/text.ts';

const MAX_NAME_COLUMNS = 60;

export function diffStat(changes: readonly FileChange[], patchOf: (change: FileChange) => Buffer): string[] {
  const width = changes.reduce((widest, { path }) => Math.min(MAX_NAME_COLUMNS, Math.max(widest, path.length)), 0);
  const total = { added: 0, removed: 0 };
  const lines = changes.map((change) => {
    const patch = patchOf(change).toString('latin1');
    // A file that becomes a symlink has two patches, each with its own header.
    const hunks = patch.replace(/^diff --git .*\n(?:(?!@@).*\n)*/gm, '');
    const added = hunks.match(/(?:^|\n)\+/g)?.length ?? 0;
    const removed = hunks.match(/(?:^|\n)-/g)?.length ?? 0;
    total.added += added;
    total.removed += removed;
    return `${change.path.padEnd(width)} | ${/^Binary files /m.test(patch) ? 'binary' : `+${added} -${removed}`}`;
  });
  return [...lines, `${pluralize(changes.length, 'file')} changed, +${total.added} -${total.removed}`];
}
