// Guards the user's git history against a task that deletes objects, which its sandbox must let it write.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { notice } from '../../core/events.ts';
import { listNames } from '../../formats/user-files.ts';
import { statOf } from '../../util/paths.ts';
import { findGitCommonDir } from '../../workspace/sandbox/mounts.ts';
import { addMissingFiles } from '../../workspace/snapshots/git/folder-copy.ts';
import type { QueueContext } from './context.ts';

export interface HistoryBackup {
  /** Adds the objects that are new since the last call. If some are gone that the history needs, it puts them back. */
  update(): Promise<void>;
}

/** The backup is made of hard links, so there is none across file systems. The tasks' snapshots read from it too. */
export function openHistoryBackup({ host, runGitStep }: QueueContext): HistoryBackup {
  const { root, worktreesDir } = host.workspace;
  const objects = join(findGitCommonDir(root) ?? root, 'objects');
  const backup = join(dirname(worktreesDir), 'git', 'objects');
  if (statOf(objects)?.dev !== statOf(worktreesDir)?.dev) return { update: async () => {} };
  /** By the name of a directory of objects: its ctime and its files, when it was last backed up. */
  const known = new Map<string, { ctimeMs?: number; names: string[] }>(
    listNames(backup).map((name) => [name, { names: listNames(join(backup, name)) }]),
  );

  /** Returns whether a file has gone from the directory. */
  function backUpFolder(name: string): boolean {
    const folder = join(objects, name);
    const ctimeMs = statOf(folder)?.ctimeMs;
    const before = known.get(name);
    if (ctimeMs !== undefined && ctimeMs === before?.ctimeMs) return false;
    const names = listNames(folder).filter((each) => !each.startsWith('tmp_'));
    known.set(name, { ctimeMs, names });
    if (names.length) addMissingFiles(folder, join(backup, name));
    const present = new Set(names);
    return before?.names.some((each) => !present.has(each)) ?? false;
  }

  return {
    async update() {
      mkdirSync(backup, { recursive: true });
      const folders = [...new Set([...known.keys(), ...listNames(objects)])].filter((name) => name !== 'info');
      const hasLostFiles = folders.filter(backUpFolder).length > 0;
      // Git's own garbage collection removes files too, and leaves the history whole.
      if (!hasLostFiles || (await runGitStep(root, 'check_history')) === 'whole') return;
      addMissingFiles(backup, objects);
      await host.record(notice("Objects were missing from git's history, and have been put back."));
    },
  };
}
