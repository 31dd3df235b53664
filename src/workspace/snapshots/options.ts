// What a run's snapshots are opened with.
import type { Database } from '../../core/journal.ts';

export interface SnapshotOptions {
  run: string;
  root: string;
  /** Where the workspace was when the run began, if it has been moved to `root` since. */
  movedFrom?: string;
  env: NodeJS.ProcessEnv;
  database: Database;
  /**
   * If set, contents that git already has are not stored again, and `copiesFolder` is where the top-level run keeps its
   * copies of the git directories. If unset, the store holds every content, as it must to be read on another machine.
   */
  git?: { copiesFolder: string };
  /** The size limit for one file's content, in bytes. */
  maxFileBytes: number;
  /** The limit on all that the run adds to the store, in bytes. */
  quota: number;
  globalIgnoreFile: string;
  /** Whether an absolute path is left out of the workspace. */
  skips(path: string): boolean;
  /** Set it if there will be many scans. Watching the directories makes those quick. */
  mayWatch: boolean;
}
