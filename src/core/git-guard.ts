// The contract of the git guard, which stops a run from leaving settings or hooks that the user's own git would
// execute.

/** A hook or setting that the run wrote, and that the guard has removed from a repository. */
export interface GitRemoval {
  id: string;
  /** The absolute path of the file. */
  path: string;
  /** The names of the settings, or the kind of file. */
  removed: string;
  /** A copy of the file as the run left it. */
  keptAt?: string;
  /** Set if the removal failed, to the reason. */
  failure?: string;
}

export interface GitGuard {
  /** Resolves once the user's own settings and hooks are recorded. The run must not write anything before that. */
  ready(): Promise<void>;
  /** Changes count as the run's until the returned function is called. The workspace calls this for every command. */
  beginWork(): () => void;
  /** Search the whole workspace now, however large it is. */
  sweepAll(): void;
  /** The removals so far, including those made by earlier processes of the run. */
  removals(): readonly GitRemoval[];
}
