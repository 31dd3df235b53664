// The contract of the place where a run works: a folder, and the processes started in it.
import type { GitGuard } from './git-guard.ts';
import type { Snapshots } from './snapshots.ts';

export type CommandEnd =
  | { how: 'exited'; code: number }
  | { how: 'signalled'; signal: string }
  /** `limitMs` is there when it was the user's --timeout that ended it, and not the caller's. */
  | { how: 'timeout'; limitMs?: number }
  | { how: 'stopped' }
  /** Its output could not be stored. */
  | { how: 'flooded'; reason: string };

/** Exported variables by name: the value as a quoted word of bash, or null for one that was unset. */
export type Exports = Record<string, string | null>;

export interface CommandOptions {
  /** Where its output is stored, as it comes. */
  ref: string;
  /** The workspace's root by default. */
  folder?: string;
  timeoutMs?: number;
  /** For a command that saves the run's work, to which the user's --timeout must not apply. */
  ignoresTimeLimit?: boolean;
  signal?: AbortSignal;
  /** Shell code that runs first. With it, the command reports what it has itself exported or unset. */
  exportsAfter?: string;
}

export interface Command {
  /** Settles when the shell has exited, with the folder that it was then in. What it started in the background keeps running. */
  ended: Promise<{ end: CommandEnd; folder: string; hasLeftProcesses: boolean; exports?: Exports }>;
  /** Settles when there is more output. */
  nextOutput(): Promise<void>;
  /** End the command and everything that it started. */
  stop(): Promise<void>;
}

/** A two-way connection to a process. */
export interface Channel {
  send(text: string): void;
  /** The process's output. It ends when the process does. */
  received: AsyncIterable<Buffer>;
  /** The end of the process's other output, to explain a failure. */
  stderrTail(): string;
  stop(): Promise<void>;
}

/** Another vendor's agent, running in a sandbox of its own. The channel is its stdin and stdout. */
export interface AgentProcess extends Channel {
  /** The folder that it is to work in. */
  folder: string;
  /** The files that hold its login, so that the journal can mask what is in them. */
  loginFiles: string[];
  ended: Promise<CommandEnd>;
  /** Freezes it, with all that it has started, until the returned function is called. */
  suspend(): () => void;
  /** The `--allow-host` values that would have let through what was refused since the last call. */
  takeRefused(): string[];
}

export interface AgentProcessOptions {
  /** Where its stderr is stored. */
  ref: string;
  /** It works in an empty folder, and can change nothing in the workspace. */
  isReviewer?: boolean;
}

export interface ProgramSpec {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

export type Access = 'rw' | 'ro' | 'hidden';

/** With `at`, commands find it at the top of the file system under that name too, as they would in a container. */
export type Mount = { path: string; access: Access; at?: string };

export interface Sandbox {
  name: string;
  /** The temporary folder as commands see it, and where that is on this machine. */
  tmp: string;
  realTmp: string;
  /** Whether a path of this machine is the same inside although it is in the temporary folder. */
  isMounted(path: string): boolean;
  /** Where this machine has what commands wrote at a path in one of the user's caches, if they did. */
  writtenCopyOf?(path: string): string | undefined;
  /** Absent where the sandbox cannot give a folder a second name. */
  aliases?: Mount[];
  /** The folders of this machine that hold what commands have written to package caches. */
  cacheFolders: string[];
  /** Which hosts commands may reach, as text for people and the model. */
  hosts: string;
  /** The `--allow-host` values that would have let through what was refused since the last call. */
  takeRefused(): string[];
}

/** A server that listens in the sandbox. With `url`, the user can reach it there. */
export interface SandboxServer {
  port: number;
  url?: string;
}

/** What can change in a run's network while it works. */
export interface SandboxNetwork {
  /** The sandbox has a loopback of its own, so neither the user nor a check reaches its servers by accident. */
  hasOwnLoopback: boolean;
  /** Lets the run, and the others of its tree, reach these `--allow-host` values from now on. */
  openHosts(hosts: string[]): void;
  openedHosts(): readonly string[];
  /** Makes the opened hosts work for tools that do not use the proxy's variables. No command may be starting meanwhile. */
  applyOpenedHosts(): Promise<void>;
  /** `ask` gets the `--allow-host` value of a connection that no rule allows or denies, which waits for its answer. */
  askBeforeRefusing(ask: ((host: string) => Promise<boolean>) | undefined): void;
  findServers(): Promise<SandboxServer[]>;
}

/** A place to run a check in. Its commands share servers with each other, and none with the run's other commands. */
export interface CleanRoom {
  /** The workspace's root, as the room's commands see it. */
  root: string;
  /** The folder of this machine in which the files that they write under `root` can be read. */
  writtenTo: string;
  start: Workspace['start'];
  /** End all that its commands have left running. */
  close(): Promise<void>;
}

export interface CleanRoomOptions {
  /** Commands work on an overlay or a copy of the files, so nothing that they change there lasts. */
  isThrowaway?: boolean;
  /** The folder of a subagent's worktree, to work in instead of the workspace. */
  worktree?: string;
  /** In a worktree or a fork, a path to the original leads to the copy's files. With this it leads to the original's. */
  showsOriginal?: boolean;
}

export interface Workspace {
  root: string;
  /** A temporary folder of the run's own, as commands see it. */
  tmp: string;
  /** A folder outside the workspace for the worktrees of the run's children. Its commands may write there. */
  worktreesDir: string;
  /** The environment that commands get. */
  env: Readonly<Record<string, string | undefined>>;
  /** Whether a real path is one of Longrein's own files, which lie in a workspace such as the home folder. */
  harnessOwns(path: string): 'locked' | 'plain' | undefined;
  start(command: string, options: CommandOptions): Promise<Command>;
  /** Start a command that reads from descriptor 3 and writes to descriptor 4. */
  spawnSandboxed(command: string, ref: string): Promise<Channel>;
  /** Start a program of the user's, outside any sandbox, to talk to on stdin and stdout. It ends with the run. */
  spawnOnHost(program: ProgramSpec): Promise<Channel>;
  /** Start the agent that the setting `agent` names. It alone gets its provider's key and host. */
  spawnAgent(options: AgentProcessOptions): Promise<AgentProcess>;
  /** Why the run may not reach a URL, if it may not. */
  denyReason(url: URL): Promise<string | undefined>;
  network: SandboxNetwork;
  /** Absent where commands run unconfined; then `sandboxProblem` says why, unless that is what the user chose. */
  sandbox?: Sandbox;
  sandboxProblem?: string;
  /** What the run may do with a real path. */
  access(path: string): Access;
  /** Whether an `ask` rule covers reading that file. A search skips it, unless the user has approved searching that very file. */
  needsApprovalToRead(path: string): boolean;
  snapshots: Snapshots;
  /** Absent without a sandbox: commands then run as the user anyway. */
  gitGuard?: GitGuard;
  /** When the process that last drove the run died, if that is known. Its commands died with it. Infinity on a cluster, where nobody else changes the files. */
  diedAt?: number;
  /** Throws if the room is to be a throwaway one, and neither an overlay nor a copy can be had. */
  openCleanRoom(options?: CleanRoomOptions): Promise<CleanRoom>;
  /** Whether one of the run's commands, or something that one has left running, is at work. */
  hasProcesses(): boolean;
  /** End the run's commands and all that they left running. The user's programs, such as MCP servers, go on. */
  endCommands(): Promise<void>;
  /** Freeze what the run's commands have left running, until the returned function is called. */
  suspendCommands(): () => void;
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
      return end.limitMs ? `timed out after ${end.limitMs / 1000} s, the --timeout` : 'timed out';
    case 'stopped':
      return 'stopped';
    case 'flooded':
      return `killed because ${end.reason}`;
  }
}
