// Packs the patches of a diff into parts of a bounded size, and leaves nothing out.
import { clip } from '../../../util/text.ts';

const MAX_HEADER_CHARS = 200;

/** There is always at least one part. A file's patch is split only if it is larger than a part. */
export function splitPatches(patches: string[], maxChars: number): string[] {
  const parts: string[] = [];
  let part = '';
  for (const piece of patches.flatMap((patch) => splitPatch(patch, maxChars))) {
    if (part && part.length + piece.length > maxChars) {
      parts.push(part);
      part = '';
    }
    part += piece;
  }
  return [...parts, part];
}

/** Splits between lines where it can. Each later piece begins with the patch's first line, which names the file. */
function splitPatch(patch: string, maxChars: number): string[] {
  if (patch.length <= maxChars) return [patch];
  const header = `${clip(patch.slice(0, patch.indexOf('\n')), MAX_HEADER_CHARS)} (continued)\n`;
  const pieces: string[] = [];
  for (let start = 0; start < patch.length; ) {
    const room = patch.slice(start, start + maxChars - header.length).replace(/[\ud800-\udbff]$/, '');
    const piece = room.slice(0, room.lastIndexOf('\n') + 1) || room;
    pieces.push(`${start ? header : ''}${piece}${piece.endsWith('\n') ? '' : '\n'}`);
    start += piece.length;
  }
  return pieces;
}
