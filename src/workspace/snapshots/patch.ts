// A change to a file as a patch that `git apply` takes.
import { structuredPatch } from 'diff';
import { type FileChange, type FileEntry, isFolder, isTooLarge, type Snapshots } from '../../core/snapshots.ts';

/** Past this, the whole file is shown as replaced. */
const DIFF_MS = 2000;

const modeOf = (thing: FileEntry): string =>
  thing.startsWith('link ') ? '120000' : /^file [1357]/.test(thing) ? '100755' : '100644';

/** Latin-1 stands for bytes here, so that no encoding is disturbed. */
export function patchOf(change: FileChange, snapshots: Snapshots): Buffer {
  const [before, after] = [change.before, change.after].map((thing) => (isFolder(thing) ? undefined : thing));
  if (before && after && (modeOf(before) === '120000') !== (modeOf(after) === '120000')) {
    return Buffer.concat([
      patchOf({ path: change.path, before }, snapshots),
      patchOf({ path: change.path, after }, snapshots),
    ]);
  }
  const [a = '', b = ''] = ['a/', 'b/']
    .map((side) => Buffer.from(side + change.path).toString('latin1'))
    .map((name) => (/["\\\t\n]/.test(name) ? JSON.stringify(name) : name));
  const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null'];
  const lines = [`diff --git ${a} ${b}`];
  if (before && after && modeOf(before) !== modeOf(after))
    lines.push(`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`);
  if (!before && after) lines.push(`new file mode ${modeOf(after)}`);
  if (before && !after) lines.push(`deleted file mode ${modeOf(before)}`);

  const [old = '', now = ''] = [before, after].map((thing) =>
    !thing ? '' : isTooLarge(thing) ? `\0${thing}` : snapshots.content(thing).toString('latin1'),
  );
  if (old === now && lines.length === 1) return Buffer.alloc(0);
  if (old !== now && (old + now).includes('\0')) lines.push(`Binary files ${from} and ${to} differ`);
  else if (old !== now) lines.push(`--- ${from}`, `+++ ${to}`, hunksOf(old, now));
  return Buffer.from(`${lines.join('\n')}\n`, 'latin1');
}

function hunksOf(old: string, now: string): string {
  const hunks = structuredPatch('', '', old, now, '', '', { context: 3, timeout: DIFF_MS })?.hunks ?? [
    wholly(old, now),
  ];
  const range = (start: number, length: number): string => `${length ? start : start - 1},${length}`;
  return hunks
    .map(
      (hunk) =>
        `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join('\n')}`,
    )
    .join('\n');
}

function wholly(
  old: string,
  now: string,
): { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] } {
  const side = (text: string, sign: string): string[] =>
    (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map(
      (line) => sign + (line.endsWith('\n') ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`),
    );
  const [gone, come] = [side(old, '-'), side(now, '+')];
  return { oldStart: 1, oldLines: gone.length, newStart: 1, newLines: come.length, lines: [...gone, ...come] };
}
