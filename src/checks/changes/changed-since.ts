// Finds the files that were written within a span of time. It serves for files that no snapshot tracks.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';

/** All times are in milliseconds since the Unix epoch. */
export interface TimeSpan {
  from: number;
  to: number;
  /** Intervals within the span that do not count. */
  except: readonly (readonly [number, number])[];
}

const MAX_ENTRIES = 1_000_000;
const ENTRIES_BETWEEN_PAUSES = 2000;

/**
 * The inode's change time (ctime) decides, since a command cannot set it back. But a copy or a new hard link also
 * updates it without changing the content, so those cases are ruled out by the other times and the link count.
 */
function isWrittenIn({ ctimeMs, mtimeMs, birthtimeMs, nlink }: Stats, { from, to, except }: TimeSpan): boolean {
  if (ctimeMs <= from || ctimeMs > to || except.some(([begin, end]) => ctimeMs > begin && ctimeMs < end)) return false;
  return mtimeMs > from || (nlink === 1 && birthtimeMs > 0 && birthtimeMs <= from);
}

/** Yields the files and links at or below `top` that were written in `span`, relative to `top`. It follows no link. */
export async function* walkChangedFiles(
  top: string,
  span: TimeSpan,
  shouldSkip: (name: string) => boolean,
): AsyncGenerator<{ path: string; stats: Stats }> {
  const pending = [''];
  for (let visited = 1; pending.length && visited <= MAX_ENTRIES; visited++) {
    if (visited % ENTRIES_BETWEEN_PAUSES === 0) await yieldToEventLoop();
    const path = pending.pop() ?? '';
    try {
      const stats = lstatSync(join(top, path));
      if (stats.isDirectory()) {
        for (const name of readdirSync(join(top, path))) if (!shouldSkip(name)) pending.push(join(path, name));
      } else if (isWrittenIn(stats, span)) yield { path, stats };
    } catch {} // The path was deleted meanwhile, or is not readable.
  }
}
