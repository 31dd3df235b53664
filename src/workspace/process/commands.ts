// Runs shell commands unattended: with no terminal and no input, with their output stored on disk, and with every
// process marked so that it can be found and killed.

import { closeSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Outputs } from '../../core/journal.ts';
import type { Command, CommandEnd, CommandOptions, Exports, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { shellQuote } from '../../util/shell.ts';
import { diffExports, listVariablesScript } from './exported-variables.ts';
import type { Launcher } from './launcher.ts';
import { createPipePool, type OutputPipe } from './pipes.ts';
import { createMarkedProcessCheck, killProcessTree, type ProcessMarks, suspendProcessTree } from './process-tree.ts';

const MAX_LISTING_BYTES = 8e6;

export interface CommandContext {
  run: string;
  root: string;
  /** Whether the run's child runs outlive it, so that their processes are not killed with its own. */
  isAlone?: boolean;
  /** The run's directory for scripts and pipes, as a real path. */
  scratch: string;
  outputs: Outputs;
  /** The time limit for any command, including those in the background. */
  longestMs?: number;
}

/** The name of the environment variable that marks a run's processes. */
export const runMarkVariable = (run: string): string => `LONGREIN_RUN_${run.replaceAll('-', '_')}`;

/** Kills every process of the run and of its child runs, whichever Longrein process started it. */
export const killRunProcesses = (
  { run, scratch, isAlone }: Pick<CommandContext, 'run' | 'scratch' | 'isAlone'>,
  groups: number[] = [],
): Promise<void> =>
  killProcessTree(
    {
      variable: `${runMarkVariable(run)}(?:_\\d+)*=\\w+`,
      isMarkFile: (path) => dirname(path) === scratch || (!isAlone && path.startsWith(join(scratch, '../children/'))),
    },
    groups,
  );

const NO_MARKS: ProcessMarks = { variable: '(?!)', isMarkFile: () => false };

export interface CommandRunner extends Pick<Workspace, 'start' | 'hasProcesses' | 'endCommands' | 'endProcesses'> {
  /** Like `start`, but with another launcher, such as a second sandbox. */
  startWith(launcher: Launcher, text: string, options: CommandOptions): Promise<Command>;
  /**
   * Suspends whatever the commands have left running, and returns a function that lets it continue, or kills it.
   * With `sparesSandbox`, new commands can still be started.
   */
  suspend(options?: { sparesSandbox: boolean }): (signal?: 'SIGKILL') => void;
  /** Ends the commands by their process groups alone, so that those of another Longrein process on this run are spared. */
  endOwnGroups(): Promise<void>;
}

export function createCommandRunner(context: CommandContext, defaultLauncher: Launcher): CommandRunner {
  const { root, scratch, outputs, longestMs = Infinity } = context;
  const mark = runMarkVariable(context.run);
  const openPipe = createPipePool(scratch);
  const pipes = new Set<OutputPipe>();
  let hasStarted = false;

  /**
   * Writes a script that lists its variables before and after the command, and returns a function that gives the
   * difference. `prelude` may hold secrets, so the file is deleted when the first listing shows that the shell has read
   * it.
   */
  async function writeScriptWithExports(script: string, prelude: string, text: string): Promise<() => Exports> {
    const chunks: Buffer[] = [];
    let length = 0;
    const pipe = await openPipe({
      data(bytes) {
        if (!length) rmSync(script, { force: true });
        length += bytes.length;
        if (length <= MAX_LISTING_BYTES) chunks.push(Buffer.from(bytes));
      },
      closed: () => pipes.delete(pipe),
    });
    pipes.add(pipe);
    writeFileSync(script, `${prelude}${listVariablesScript(pipe.path)}eval ${shellQuote(text)}`);
    return () => {
      closeSync(pipe.writeEnd);
      pipe.drain();
      return diffExports(Buffer.concat(chunks).toString());
    };
  }

  async function startWith(
    launcher: Launcher,
    text: string,
    { ref, folder = root, timeoutMs = Infinity, ignoresTimeLimit, signal, exportsAfter }: CommandOptions,
  ): Promise<Command> {
    hasStarted = true;
    const script = join(scratch, ref);
    let takeExports: (() => Exports) | undefined;
    if (exportsAfter === undefined) writeFileSync(script, text);
    else takeExports = await writeScriptWithExports(script, exportsAfter, text);
    const output = outputs.create(ref);
    let listeners: (() => void)[] = [];
    let endReason: CommandEnd | undefined;
    let stopping: Promise<void> | undefined;

    const pipe = await openPipe({
      data(bytes) {
        try {
          output.write(bytes, () => {
            for (const listener of listeners) listener();
            listeners = [];
          });
        } catch (error) {
          void end({ how: 'flooded', reason: messageOf(error) });
          pipe.close();
        }
      },
      closed() {
        output.close();
        pipes.delete(pipe);
      },
    });
    pipes.add(pipe);
    const launching = launcher.launch({ script, folder, pipe, mark: [mark, ref] });

    function end(how: CommandEnd): Promise<void> {
      const marks = { variable: `${mark}=${ref}`, isMarkFile: (path: string) => path === script };
      endReason ??= how;
      stopping ??= launching.then((shell) => shell.end((groups) => killProcessTree(marks, groups)));
      return stopping;
    }
    const shell = await launching.catch((error) => {
      takeExports?.();
      rmSync(script, { force: true });
      throw error;
    });
    const stop = (): Promise<void> => end({ how: 'stopped' });
    const ms = ignoresTimeLimit ? timeoutMs : Math.min(timeoutMs, longestMs);
    const timeout: CommandEnd = longestMs <= timeoutMs ? { how: 'timeout', limitMs: ms } : { how: 'timeout' };
    const timer = ms === Infinity ? undefined : setTimeout(end, ms, timeout);
    if (signal?.aborted) void stop();
    signal?.addEventListener('abort', stop);

    const ended = shell.exited.then(async (exit) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      await stopping;
      pipe.drain();
      output.flush();
      rmSync(script, { force: true });
      const hasLeftProcesses = shell.hasLiveProcesses() && !endReason;
      return {
        end: endReason ?? exit.end,
        folder: exit.folder || folder,
        hasLeftProcesses,
        exports: takeExports?.(),
      };
    });
    return { ended, stop, nextOutput: () => new Promise((resolve) => listeners.push(resolve)) };
  }

  // Programs on the host, such as MCP servers, have a mark that starts with `served`. They are not commands.
  const commandMarks: ProcessMarks = {
    variable: `${mark}=(?!served)\\w+`,
    isMarkFile: (path) => dirname(path) === scratch,
  };
  const hasMarkedProcess = createMarkedProcessCheck(commandMarks);
  const hasProcesses = (): boolean =>
    hasStarted && (pipes.size > 0 || defaultLauncher.groups().length > 0 || hasMarkedProcess());

  async function endCommands(): Promise<void> {
    await killProcessTree(commandMarks, defaultLauncher.groups());
    // Closing the sandbox also kills the processes that have dropped their marks.
    await defaultLauncher.close();
  }

  async function endProcesses(): Promise<void> {
    await killRunProcesses(context, defaultLauncher.groups());
    await defaultLauncher.close();
    for (const pipe of pipes) {
      pipe.drain();
      pipe.close();
    }
  }

  return {
    start: (text, options) => startWith(defaultLauncher, text, options),
    startWith,
    suspend: (options) =>
      suspendProcessTree(
        commandMarks,
        defaultLauncher.groups(),
        options?.sparesSandbox ? undefined : defaultLauncher.sandboxPid?.(),
      ),
    async endOwnGroups() {
      await killProcessTree(NO_MARKS, defaultLauncher.groups());
      await defaultLauncher.close();
    },
    hasProcesses,
    endCommands,
    endProcesses,
  };
}
