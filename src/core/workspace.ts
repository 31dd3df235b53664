// The contract of the place where a run works: a folder, and the processes started in it.

export type CommandEnd =
  | { how: 'exited'; code: number }
  | { how: 'signalled'; signal: string }
  | { how: 'timeout' }
  | { how: 'stopped' }
  /** Its output could not be stored. */
  | { how: 'flooded'; reason: string };

export interface CommandOptions {
  /** Where its output is stored, as it comes. */
  ref: string;
  /** The workspace's root by default. */
  folder?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Command {
  /** Settles when the shell has exited, with the folder that it was then in. What it put in the background lingers. */
  ended: Promise<{ end: CommandEnd; folder: string; lingers: boolean }>;
  /** Settles when there is more output. */
  nextOutput(): Promise<void>;
  /** End the command and everything that it started. */
  stop(): Promise<void>;
}

/** The files that are not ignored, by their path from the root. Equal digests mean equal content. */
export type Survey = ReadonlyMap<string, { digest: string; changedAt: number }>;

export interface Workspace {
  root: string;
  /** The environment that commands get. */
  env: Readonly<Record<string, string | undefined>>;
  /** Whether a real path is one of Longrein's own files, which lie in a workspace such as the home folder. */
  harnessOwns(path: string): 'locked' | 'plain' | undefined;
  start(command: string, options: CommandOptions): Promise<Command>;
  /** Nothing, if the folder holds too many files to follow. */
  survey(): Promise<Survey | undefined>;
  /** End every process of the run, whichever process of Longrein started it. */
  endProcesses(): Promise<void>;
}

export const succeeded = (end: CommandEnd): boolean => end.how === 'exited' && end.code === 0;

export function describeEnd(end: CommandEnd): string {
  switch (end.how) {
    case 'exited':
      return `exit ${end.code}`;
    case 'signalled':
      return `killed by ${end.signal}`;
    case 'timeout':
      return 'timed out';
    case 'stopped':
      return 'stopped';
    case 'flooded':
      return `killed because ${end.reason}`;
  }
}
