// Freeing space. Only runs that are over can go: one that is running, paused, interrupted or crashed is waiting for its user.

import { join } from 'node:path';
import type { RunHeader } from '../core/journal.ts';
import { namesIn } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { isAllOnItsBranch, removeWorktree } from '../runtime/workspace/worktree.ts';
import { messageOf } from '../util/errors.ts';
import { keepOnly } from '../workspace/snapshots/store.ts';
import { readRun } from './runs.ts';

export interface Collection {
  removed: (RunHeader & { bytes: number })[];
  unreadable: { id: string; reason: string }[];
  bytesLeft: number;
}

export async function collect(
  app: AppContext,
  { olderThanMs, quota, isDryRun }: { olderThanMs: number; quota: number; isDryRun?: boolean },
): Promise<Collection> {
  const sizes = await app.journal.sizes();
  const over: (RunHeader & { bytes: number; endedAt: number })[] = [];
  const unreadable: Collection['unreadable'] = [];
  for (const header of await app.journal.list()) {
    const run = await readRun(app, header, (stored) => stored).catch(
      (error) => void unreadable.push({ id: header.id, reason: messageOf(error) }),
    );
    const hasWorktrees = run && namesIn(join(run.reader.folders.run, 'annex')).some((name) => !name.startsWith('.'));
    const { outcome, cause } = run?.state.ending ?? {};
    const isOver = outcome === 'done' || outcome === 'failed' || cause === 'cancelled';
    if (run && isOver && !run.isLive && !hasWorktrees && (await isAllOnItsBranch(app, header, run.state)))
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
  const gone = new Set((isDryRun ? chosen : await app.journal.remove(chosen, keepOnly)).map(({ id }) => id));
  const removed = chosen.filter(({ id }) => gone.has(id));
  if (!isDryRun) for (const header of removed) removeWorktree(app, header);
  return { removed, unreadable, bytesLeft: removed.reduce((sum, { bytes }) => sum - bytes, total) };
}
