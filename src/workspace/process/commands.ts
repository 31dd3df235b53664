// Runs shell commands unattended: with no terminal and no input, with their output stored on disk, and with every
// process marked so that it can be found and killed.
import { closeSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Outputs } from '../../core/journal.ts';
import type { Command, CommandEnd, CommandOptions, Exports, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { quoted } from '../../util/shell.ts';
import { exportsBetween, listingVariables } from './exported-variables.ts';
import type { Launcher } from './launcher.ts';
import { type Pipe, pipesIn } from './pipes.ts';
import { endTree, type Marks, markedProcessFinder } from './process-tree.ts';

const MAX_LISTING_BYTES = 8e6;

export interface Place {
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
export const markOf = (run: string): string => `LONGREIN_RUN_${run.replaceAll('-', '_')}`;

/** Kills every process of the run and of its child runs, whichever Longrein process started it. */
export const endProcessesOf = (
  { run, scratch, isAlone }: Pick<Place, 'run' | 'scratch' | 'isAlone'>,
  groups: number[] = [],
): Promise<void> =>
  endTree(
    {
      variable: `${markOf(run)}(?:_\\d+)*=\\w+`,
      isFile: (path) => dirname(path) === scratch || (!isAlone && path.startsWith(join(scratch, '../children/'))),
    },
    groups,
  );

export interface Commands extends Pick<Workspace, 'start' | 'hasProcesses' | 'endCommands' | 'endProcesses'> {
  /** Like `start`, but with another launcher, such as a second sandbox. */
  startWith(launcher: Launcher, text: string, options: CommandOptions): Promise<Command>;
}

export function commandsIn(place: Place, usual: Launcher): Commands {
  const { root, scratch, outputs, longestMs = Infinity } = place;
  const mark = markOf(place.run);
  const openPipe = pipesIn(scratch);
  const pipes = new Set<Pipe>();
  let hasStarted = false;

  /**
   * Writes a script that lists its variables before and after the command, and returns a function that gives the
   * difference. `prelude` may hold secrets, so the file is deleted when the first listing shows that the shell has read
   * it.
   */
  async function writeReporting(script: string, prelude: string, text: string): Promise<() => Exports> {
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
    writeFileSync(script, `${prelude}${listingVariables(pipe.path)}eval ${quoted(text)}`);
    return () => {
      closeSync(pipe.writeEnd);
      pipe.drain();
      return exportsBetween(Buffer.concat(chunks).toString());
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
    else takeExports = await writeReporting(script, exportsAfter, text);
    const output = outputs.create(ref);
    let listeners: (() => void)[] = [];
    let cutShort: CommandEnd | undefined;
    let ending: Promise<void> | undefined;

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
      const marks = { variable: `${mark}=${ref}`, isFile: (path: string) => path === script };
      cutShort ??= how;
      ending ??= launching.then((shell) => shell.end((groups) => endTree(marks, groups)));
      return ending;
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
      await ending;
      pipe.drain();
      output.flush();
      rmSync(script, { force: true });
      const lingers = shell.lingers() && !cutShort;
      return {
        end: cutShort ?? exit.end,
        folder: exit.folder || folder,
        hasLeftProcesses: lingers,
        exports: takeExports?.(),
      };
    });
    return { ended, stop, nextOutput: () => new Promise((resolve) => listeners.push(resolve)) };
  }

  // Programs on the host, such as MCP servers, have a mark that starts with `served`. They are not commands.
  const marksOfCommands: Marks = { variable: `${mark}=(?!served)\\w+`, isFile: (path) => dirname(path) === scratch };
  const findsMarked = markedProcessFinder(marksOfCommands);
  const hasProcesses = (): boolean => hasStarted && (pipes.size > 0 || usual.groups().length > 0 || findsMarked());

  async function endCommands(): Promise<void> {
    await endTree(marksOfCommands, usual.groups());
    // Closing the sandbox also kills the processes that have dropped their marks.
    await usual.close();
  }

  async function endProcesses(): Promise<void> {
    await endProcessesOf(place, usual.groups());
    await usual.close();
    for (const pipe of pipes) {
      pipe.drain();
      pipe.close();
    }
  }

  return {
    start: (text, options) => startWith(usual, text, options),
    startWith,
    hasProcesses,
    endCommands,
    endProcesses,
  };
}
