// Marks a merge whose worktree is being made. Its run is not on record until then, so after a kill only the marker leads to it.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listNames } from '../../formats/user-files.ts';
import { isLocked, tryLock } from '../../journal/lock.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { discardWorktree } from '../../runtime/workspace/worktree.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

/** Calls `start` under a marker for the run `id`, having removed what earlier starts in this folder have left. */
export async function withStartMarker<T>(app: AppContext, id: string, start: () => Promise<T>): Promise<T> {
  const parent = join(app.home, 'worktrees');
  const prefix = `.merge-${digestOf(app.folder).replace(/\W/g, '')}-`;
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const name of listNames(parent)) {
    if (!name.startsWith(prefix) || isLocked(join(parent, name))) continue;
    const earlier = name.slice(prefix.length);
    if (earlier && !(await app.journal.find(earlier))) discardWorktree(app, earlier);
    rmSync(join(parent, name), { force: true });
  }

  const marker = join(parent, prefix + id);
  const unlock = tryLock(marker);
  try {
    return await start();
  } finally {
    unlock?.();
    rmSync(marker, { force: true });
  }
}
