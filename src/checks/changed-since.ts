// Finding the files that were written within a span of time, where no snapshot knows what they held.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';

/** In milliseconds since 1970. */
export interface TimeSpan {
  from: number;
  to: number;
  /** Times in between that do not count, each from and to. */
  except: readonly (readonly [number, number])[];
}

const MAX_ENTRIES = 1_000_000;
const ENTRIES_BETWEEN_PAUSES = 2000;

/** The time of the inode decides, since a command cannot set it back. It also moves with a copy or a new hard link, which are no change. */
function isWrittenIn({ ctimeMs, mtimeMs, birthtimeMs, nlink }: Stats, { from, to, except }: TimeSpan): boolean {
  if (ctimeMs <= from || ctimeMs > to || except.some(([begin, end]) => ctimeMs > begin && ctimeMs < end)) return false;
  return mtimeMs > from || (nlink === 1 && birthtimeMs > 0 && birthtimeMs <= from);
}

/** The files and links at or below `top`, each by its path from there. Links are not followed. */
export async function* changedFilesIn(
  top: string,
  span: TimeSpan,
  skips: (name: string) => boolean,
): AsyncGenerator<{ path: string; stats: Stats }> {
  const open = [''];
  for (let seen = 1; open.length && seen <= MAX_ENTRIES; seen++) {
    if (seen % ENTRIES_BETWEEN_PAUSES === 0) await breathe();
    const path = open.pop() ?? '';
    try {
      const stats = lstatSync(join(top, path));
      if (stats.isDirectory()) {
        for (const name of readdirSync(join(top, path))) if (!skips(name)) open.push(join(path, name));
      } else if (isWrittenIn(stats, span)) yield { path, stats };
    } catch {} // It has gone, or may not be read.
  }
}
