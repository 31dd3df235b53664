// The contract of the guard that keeps a run from leaving git settings or hooks which the user's own git would run.

/** Something of the run's that has been taken out of a repository. */
export interface GitRemoval {
  id: string;
  /** The absolute path of the file. */
  path: string;
  /** The names of the settings, or the kind of file. */
  removed: string;
  /** A copy of the file as the run left it. */
  keptAt?: string;
  /** Why it is still there. */
  failure?: string;
}

export interface GitGuard {
  /** Settles when the user's own settings and hooks are known. Nothing of the run's may write before that. */
  ready(): Promise<void>;
  /** What changes from now until the returned function is called is the run's. The workspace does this for commands. */
  beginWork(): () => void;
  /** Search the whole workspace now, however large it is. */
  sweepAll(): void;
  /** All so far, by any process of the run. */
  removals(): readonly GitRemoval[];
}
