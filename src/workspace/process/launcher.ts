// The interface between running a command and where it runs: directly as the user, or in a sandbox.
import type { CommandEnd } from '../../core/workspace.ts';
import type { OutputPipe } from './pipes.ts';
import { MARK_DESCRIPTOR } from './process-tree.ts';

/**
 * The wrapper around every command, run as `bash -c WRAPPER bash SCRIPT FOLDER_FILE`. The command is passed in the file
 * SCRIPT, because arguments have a size limit, and because `pkill -f` would match its own shell by them. The final
 * working directory is written to FOLDER_FILE.
 *
 * With only a trap on EXIT, bash would react to SIGTERM in the middle of an `echo`, and write half a line. The trap on
 * TERM makes it exit between two commands.
 *
 * A script may put code in `__atExit`. That code is also run right after the script, in case the script has replaced
 * the trap on EXIT.
 */
export const COMMAND_WRAPPER = [
  `__script=$1 __folder=$2 __atExit=; shift 2; exec ${MARK_DESCRIPTOR}<"$__script"`,
  `__leave='[ -z "$__folder" ] || { pwd >| "$__folder"; eval "$__atExit"; __folder=; }'`,
  `trap '{ eval "$__leave"; } 2>/dev/null' EXIT; trap 'exit 143' TERM`,
  'eval "$(<"$__script")"',
  '{ __code=$?; set +ex; eval "$__leave"; } 2>/dev/null; exit $__code',
].join('; ');

/** Variables that keep programs from waiting for a person, paging, buffering or coloring their output. */
export const UNATTENDED_ENV = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  PYTHONUNBUFFERED: '1',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

export interface LaunchRequest {
  script: string;
  folder: string;
  /** Takes the command's output. The launcher closes its write end. */
  pipe: OutputPipe;
  /** The variable that marks the command's processes, and its value. */
  mark: [string, string];
}

export interface LaunchedShell {
  /** `wasLastProcess` is set if the sandbox is known to have no process left that any command started. */
  exited: Promise<{ end: CommandEnd; folder?: string; wasLastProcess?: boolean }>;
  /** Whether a process that the command started is still alive. */
  hasLiveProcesses(): boolean;
  /** Kills the command. `endMarked` kills every process that the host can find by its marks or in the given groups. */
  end(endMarked: (groups: number[]) => Promise<void>): Promise<void>;
}

export interface Launcher {
  launch(launch: LaunchRequest): Promise<LaunchedShell>;
  /** The process groups of the launched commands, as far as the host can see them. */
  groups(): number[];
  /** The process from which everything in the sandbox descends, while there is one. */
  sandboxPid?(): number | undefined;
  /** Releases its processes. The launcher can still be used afterwards. */
  close(): Promise<void>;
}
