// A three-way merge of a text file's lines. Unlike in git, changes to neighbouring lines do not conflict.
import { diffArrays } from 'diff';

/** Files whose diff takes longer than this differ too much to merge. */
const DIFF_TIMEOUT_MS = 2000;

/** The lines of the base from `from` up to `to` are replaced by `lines`. */
interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

/** Latin-1 maps each byte to one character and back, so any encoding survives. */
const splitLines = (content: Buffer): string[] => content.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

function hunksBetween(base: string[], changed: string[]): Hunk[] | undefined {
  const parts = diffArrays(base, changed, { timeout: DIFF_TIMEOUT_MS });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let baseLine = 0;
  let current: Hunk | undefined;
  for (const { value, added, removed } of parts) {
    if (!added && !removed) {
      current = undefined;
      baseLine += value.length;
      continue;
    }
    if (!current) {
      current = { from: baseLine, to: baseLine, lines: [] };
      hunks.push(current);
    }
    if (added) current.lines = current.lines.concat(value);
    else baseLine += value.length;
    current.to = baseLine;
  }
  return hunks;
}

/**
 * Returns undefined if a file is binary, or if both sides changed the same line differently or added lines at the same
 * place.
 */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if ([base, ours, theirs].some((content) => content.includes(0))) return undefined;
  const lines = splitLines(base);
  const ourHunks = hunksBetween(lines, splitLines(ours));
  const theirHunks = hunksBetween(lines, splitLines(theirs));
  if (!ourHunks || !theirHunks) return undefined;

  let merged = '';
  let previous: Hunk | undefined;
  let lacksFinalNewline = false;
  for (const hunk of [...ourHunks, ...theirHunks].sort((a, b) => a.from - b.from || a.to - b.to)) {
    const text = hunk.lines.join('');
    const isSamePlace = previous?.from === hunk.from && previous.to === hunk.to;
    if (isSamePlace && previous?.lines.join('') === text) continue;
    // A last line without its line end would run into what the other side has added after it.
    if (isSamePlace || hunk.from < (previous?.to ?? 0) || (lacksFinalNewline && text)) return undefined;
    merged += lines.slice(previous?.to ?? 0, hunk.from).join('') + text;
    lacksFinalNewline = text !== '' && !text.endsWith('\n');
    previous = hunk;
  }
  return Buffer.from(merged + lines.slice(previous?.to ?? 0).join(''), 'latin1');
}
