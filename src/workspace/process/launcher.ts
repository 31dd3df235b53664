// What differs between running commands as the user and running them in a sandbox.
import type { CommandEnd } from '../../core/workspace.ts';
import type { Pipe } from './pipes.ts';
import { MARK_DESCRIPTOR } from './process-tree.ts';

/**
 * Run as `bash -c SHELL bash SCRIPT FOLDER_FILE`. The command comes in a file: arguments have a size limit, and
 * `pkill -f` would find its own shell by them. The folder that it ends in goes back in another.
 *
 * With a trap on EXIT alone, bash would answer SIGTERM in the middle of an `echo`, and write half a line. The trap on
 * TERM makes it leave between two commands.
 *
 * A script may leave code in `__atExit`. That runs after the script too, which may have set its own trap on EXIT.
 */
export const SHELL = [
  `__script=$1 __folder=$2 __atExit=; shift 2; exec ${MARK_DESCRIPTOR}<"$__script"`,
  `__leave='[ -z "$__folder" ] || { pwd >| "$__folder"; eval "$__atExit"; __folder=; }'`,
  `trap '{ eval "$__leave"; } 2>/dev/null' EXIT; trap 'exit 143' TERM`,
  'eval "$(<"$__script")"',
  '{ __code=$?; set +ex; eval "$__leave"; } 2>/dev/null; exit $__code',
].join('; ');

export const UNATTENDED = {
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

export interface Launch {
  script: string;
  folder: string;
  /** The launcher closes its write end. */
  pipe: Pipe;
  /** The variable that marks the command's processes, and its value. */
  mark: [string, string];
}

export interface Shell {
  /** `wasLastProcess` is set if the sandbox is known to hold nothing more that any command has started. */
  exited: Promise<{ end: CommandEnd; folder?: string; wasLastProcess?: boolean }>;
  /** Whether something that it started is still there. */
  lingers(): boolean;
  /** End it, with `endMarked` for all that this machine can find by marks and by the given groups. */
  end(endMarked: (groups: number[]) => Promise<void>): Promise<void>;
}

export interface Launcher {
  launch(launch: Launch): Promise<Shell>;
  /** The process groups of its commands, as far as this machine knows them. */
  groups(): number[];
  /** It can launch again afterwards. */
  close(): Promise<void>;
}
