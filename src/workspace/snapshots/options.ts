// What a run's snapshots are opened with.
import type { Database } from '../../core/journal.ts';

export interface SnapshotOptions {
  run: string;
  root: string;
  env: NodeJS.ProcessEnv;
  database: Database;
  /**
   * With this, contents that git has are not stored again. `copiesFolder` is where the top run of the tree keeps its copies of
   * git's folders. Without it the store holds everything, as it must if the snapshots are to be read on another machine.
   */
  git?: { copiesFolder: string };
  /** In bytes: for one file, and for all that the run adds to the store. */
  largestFile: number;
  quota: number;
  usersIgnoreFile: string;
  /** Absolute paths that are no part of the workspace. */
  skips(path: string): boolean;
  /** Whether there will be many scans, which watching the folders makes quick. */
  mayWatch: boolean;
}
