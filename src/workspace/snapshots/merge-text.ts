// A three-way merge of a text file's lines. Unlike git's, it takes changes to neighbouring lines for no conflict.
import { diffArrays } from 'diff';

/** Past this, the files differ too much to merge. */
const DIFF_MS = 2000;

/** The lines of the base from `from` up to `to` are replaced by `lines`. */
interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

/** Latin-1 stands for bytes here, so that no encoding is disturbed. */
const linesOf = (content: Buffer): string[] => content.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

function hunksBetween(base: string[], changed: string[]): Hunk[] | undefined {
  const parts = diffArrays(base, changed, { timeout: DIFF_MS });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let at = 0;
  let open: Hunk | undefined;
  for (const { value, added, removed } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) {
      open = { from: at, to: at, lines: [] };
      hunks.push(open);
    }
    if (!added) at += value.length;
    if (open && added) open.lines = open.lines.concat(value);
    if (open) open.to = at;
  }
  return hunks;
}

/** Nothing, if both have changed the same line in different ways, have added lines at the same place, or are not text. */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if ([base, ours, theirs].some((content) => content.includes(0))) return undefined;
  const lines = linesOf(base);
  const [first, second] = [hunksBetween(lines, linesOf(ours)), hunksBetween(lines, linesOf(theirs))];
  if (!first || !second) return undefined;

  let merged = '';
  let previous: Hunk | undefined;
  let isLineOpen = false;
  for (const hunk of [...first, ...second].sort((a, b) => a.from - b.from || a.to - b.to)) {
    const text = hunk.lines.join('');
    const isSamePlace = previous?.from === hunk.from && previous.to === hunk.to;
    if (isSamePlace && previous?.lines.join('') === text) continue;
    // A last line without its line end would run into what the other side has added after it.
    if (isSamePlace || hunk.from < (previous?.to ?? 0) || (isLineOpen && text)) return undefined;
    merged += lines.slice(previous?.to ?? 0, hunk.from).join('') + text;
    isLineOpen = text !== '' && !text.endsWith('\n');
    previous = hunk;
  }
  return Buffer.from(merged + lines.slice(previous?.to ?? 0).join(''), 'latin1');
}
