// Freeing space. Only runs that are over can go: one that is running, paused, interrupted or crashed is waiting for its
// user.

import { join } from 'node:path';
import type { RunHeader } from '../core/journal.ts';
import { listNames } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { isAllOnItsBranch, removeWorktree } from '../runtime/workspace/worktree.ts';
import { messageOf } from '../util/errors.ts';
import { pruneSnapshots } from '../workspace/snapshots/store.ts';
import { readRun, type StoredRun } from './runs.ts';

export interface GcResult {
  removed: (RunHeader & { bytes: number })[];
  unreadable: { id: string; reason: string }[];
  bytesLeft: number;
}

/**
 * Deletes the runs that ended at least `olderThanMs` ago, and then the oldest until the data takes at most `quota`
 * bytes.
 */
export async function collectGarbage(
  app: AppContext,
  { olderThanMs, quota, isDryRun }: { olderThanMs: number; quota: number; isDryRun?: boolean },
): Promise<GcResult> {
  const sizes = await app.journal.sizes();
  const deletable: (RunHeader & { bytes: number; endedAt: number })[] = [];
  const unreadable: GcResult['unreadable'] = [];
  for (const header of await app.journal.list()) {
    let run: StoredRun;
    try {
      run = await readRun(app, header, (stored) => stored);
    } catch (error) {
      unreadable.push({ id: header.id, reason: messageOf(error) });
      continue;
    }
    if (await isDeletable(app, header, run))
      deletable.push({ ...header, bytes: sizes.get(header.id) ?? 0, endedAt: run.state.at });
  }

  const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  let remainingBytes = total;
  const chosen: typeof deletable = [];
  for (const run of deletable.sort((a, b) => a.endedAt - b.endedAt)) {
    if (remainingBytes > quota || Date.now() - run.endedAt >= olderThanMs) {
      chosen.push(run);
      remainingBytes -= run.bytes;
    }
  }
  const gone = new Set((isDryRun ? chosen : await app.journal.remove(chosen, pruneSnapshots)).map(({ id }) => id));
  const removed = chosen.filter(({ id }) => gone.has(id));
  if (!isDryRun) for (const header of removed) removeWorktree(app, header);
  return { removed, unreadable, bytesLeft: removed.reduce((sum, { bytes }) => sum - bytes, total) };
}

/** Whether the run is over, and no worktree of it or of its subagents holds work that would be lost. */
async function isDeletable(app: AppContext, header: RunHeader, { reader, state, isLive }: StoredRun): Promise<boolean> {
  const hasWorktrees = listNames(join(reader.folders.run, 'annex')).some((name) => !name.startsWith('.'));
  const { outcome, cause } = state.ending ?? {};
  const isOver = outcome === 'done' || outcome === 'failed' || cause === 'cancelled';
  return isOver && !isLive && !hasWorktrees && (await isAllOnItsBranch(app, header, state));
}
