// Freeing space. Only runs that are over can go: one that is running, paused, interrupted or crashed is waiting for its user.
import { join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { RunHeader } from '../core/journal.ts';
import { keepOnly } from '../workspace/snapshots/store.ts';
import { namesIn } from '../workspace/user-files.ts';
import { readRun, type Site } from './runs.ts';
import { isAllOnItsBranch, removeWorktree } from './worktree.ts';

export interface Collection {
  removed: (RunHeader & { bytes: number })[];
  unreadable: { id: string; reason: string }[];
  bytesLeft: number;
}

export async function collect(
  site: Site,
  { olderThanMs, quota, isDryRun }: { olderThanMs: number; quota: number; isDryRun?: boolean },
): Promise<Collection> {
  const sizes = await site.journal.sizes();
  const over: (RunHeader & { bytes: number; endedAt: number })[] = [];
  const unreadable: Collection['unreadable'] = [];
  for (const header of await site.journal.list()) {
    const run = await readRun(site, header, (stored) => stored).catch(
      (error) => void unreadable.push({ id: header.id, reason: messageOf(error) }),
    );
    const hasWorktrees = run && namesIn(join(run.reader.folders.run, 'annex')).some((name) => !name.startsWith('.'));
    const { outcome, cause } = run?.state.ending ?? {};
    const isOver = outcome === 'done' || outcome === 'failed' || cause === 'cancelled';
    if (run && isOver && !run.isLive && !hasWorktrees && (await isAllOnItsBranch(site, header, run.state)))
      over.push({ ...header, bytes: sizes.get(header.id) ?? 0, endedAt: run.state.at });
  }

  const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  let left = total;
  const chosen = over
    .sort((a, b) => a.endedAt - b.endedAt)
    .filter(({ endedAt, bytes }) => {
      const goes = left > quota || Date.now() - endedAt >= olderThanMs;
      if (goes) left -= bytes;
      return goes;
    });
  const gone = new Set((isDryRun ? chosen : await site.journal.remove(chosen, keepOnly)).map(({ id }) => id));
  const removed = chosen.filter(({ id }) => gone.has(id));
  if (!isDryRun) for (const header of removed) removeWorktree(site, header);
  return { removed, unreadable, bytesLeft: removed.reduce((sum, { bytes }) => sum - bytes, total) };
}
