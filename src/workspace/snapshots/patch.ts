// Formatting a change to a file as a patch that `git apply` accepts.
import { type StructuredPatchHunk, structuredPatch } from 'diff';
import { type FileChange, type FileEntry, isFolder, isTooLarge, type Snapshots } from '../../core/snapshots.ts';
import { decodeForReading, utf16Of } from '../files/text-file.ts';

/** If a diff takes longer than this, the whole file is shown as replaced. */
const DIFF_TIMEOUT_MS = 2000;
const LINK_MODE = '120000';

function gitModeOf(entry: FileEntry): string {
  if (entry.startsWith('link ')) return LINK_MODE;
  const isExecutable = /^file [1357]/.test(entry);
  return isExecutable ? '100755' : '100644';
}

function quotePath(path: string): string {
  const bytes = Buffer.from(path).toString('latin1');
  return /["\\\t\n]/.test(bytes) ? JSON.stringify(bytes) : bytes;
}

/** A patch to read, and not to apply: it shows the lines of a file in UTF-16, which git calls binary. */
export function formatReadablePatch(change: FileChange, snapshots: Snapshots): string {
  function content(entry: FileEntry): Buffer {
    const bytes = snapshots.content(entry);
    return utf16Of(bytes) ? Buffer.from(decodeForReading(bytes)) : bytes;
  }
  const patch = formatPatch(change, { content });
  // Nothing is left to show if only the encoding has changed.
  return (patch.length ? patch : formatPatch(change, snapshots)).toString();
}

/** The strings here are Latin-1, which maps each byte to one character and back, so any encoding survives. */
export function formatPatch(change: FileChange, snapshots: Pick<Snapshots, 'content'>): Buffer {
  const { path } = change;
  const before = isFolder(change.before) ? undefined : change.before;
  const after = isFolder(change.after) ? undefined : change.after;
  // Git writes a change between a file and a link as a deletion and an addition.
  if (before && after && (gitModeOf(before) === LINK_MODE) !== (gitModeOf(after) === LINK_MODE))
    return Buffer.concat([formatPatch({ path, before }, snapshots), formatPatch({ path, after }, snapshots)]);

  const oldPath = quotePath(`a/${path}`);
  const newPath = quotePath(`b/${path}`);
  const lines = [`diff --git ${oldPath} ${newPath}`];
  if (before && after && gitModeOf(before) !== gitModeOf(after))
    lines.push(`old mode ${gitModeOf(before)}`, `new mode ${gitModeOf(after)}`);
  if (!before && after) lines.push(`new file mode ${gitModeOf(after)}`);
  if (before && !after) lines.push(`deleted file mode ${gitModeOf(before)}`);

  const oldText = readContent(before, snapshots);
  const newText = readContent(after, snapshots);
  if (oldText !== newText) {
    const from = before ? oldPath : '/dev/null';
    const to = after ? newPath : '/dev/null';
    if (oldText.includes('\0') || newText.includes('\0')) lines.push(`Binary files ${from} and ${to} differ`);
    else lines.push(`--- ${from}`, `+++ ${to}`, formatHunks(oldText, newText));
  }
  return lines.length === 1 ? Buffer.alloc(0) : Buffer.from(`${lines.join('\n')}\n`, 'latin1');
}

function readContent(entry: FileEntry | undefined, snapshots: Pick<Snapshots, 'content'>): string {
  if (!entry) return '';
  // The content was not stored. The NUL makes the patch call the file binary.
  if (isTooLarge(entry)) return `\0${entry}`;
  return snapshots.content(entry).toString('latin1');
}

function formatHunks(oldText: string, newText: string): string {
  const patch = structuredPatch('', '', oldText, newText, '', '', { context: 3, timeout: DIFF_TIMEOUT_MS });
  const hunks = patch?.hunks ?? [wholeFileHunk(oldText, newText)];
  const range = (start: number, length: number): string => `${length ? start : start - 1},${length}`;
  const formatHunk = ({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string =>
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}`;
  return hunks.map(formatHunk).join('\n');
}

function wholeFileHunk(oldText: string, newText: string): StructuredPatchHunk {
  const prefixLines = (text: string, sign: string): string[] =>
    (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map(
      (line) => sign + (line.endsWith('\n') ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`),
    );
  const removed = prefixLines(oldText, '-');
  const added = prefixLines(newText, '+');
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}
