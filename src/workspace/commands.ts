// Starting shell commands that nobody attends: no terminal, no input, output to disk, and an owner for every process.
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { Outputs } from '../core/journal.ts';
import type { Command, CommandEnd, CommandOptions, Workspace } from '../core/workspace.ts';
import type { Launcher } from './launcher.ts';
import { type Pipe, pipesIn } from './pipes.ts';
import { endTree } from './process-tree.ts';

export interface Place {
  run: string;
  root: string;
  /** Its children go on without it. */
  isAlone?: boolean;
  /** A real path. */
  scratch: string;
  outputs: Outputs;
  /** No command runs longer, in the background either. */
  longestMs?: number;
}

export const markOf = (run: string): string => `LONGREIN_RUN_${run.replaceAll('-', '_')}`;

/** End every process of the run and of those below it, whichever process of Longrein started it. */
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

export interface Commands extends Pick<Workspace, 'start' | 'endCommands' | 'endProcesses'> {
  /** Like `start`, in another sandbox. */
  startWith(launcher: Launcher, text: string, options: CommandOptions): Promise<Command>;
}

export function commandsIn(place: Place, usual: Launcher): Commands {
  const { root, scratch, outputs, longestMs = Infinity } = place;
  const mark = markOf(place.run);
  const openPipe = pipesIn(scratch);
  const pipes = new Set<Pipe>();

  async function startWith(
    launcher: Launcher,
    text: string,
    { ref, folder = root, timeoutMs = Infinity, signal }: CommandOptions,
  ): Promise<Command> {
    const script = join(scratch, ref);
    writeFileSync(script, text);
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
    const shell = await launching;
    const stop = (): Promise<void> => end({ how: 'stopped' });
    const ms = Math.min(timeoutMs, longestMs);
    const timer = ms === Infinity ? undefined : setTimeout(end, ms, { how: 'timeout' });
    if (signal?.aborted) void stop();
    signal?.addEventListener('abort', stop);

    const ended = shell.exited.then(async (exit) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      await ending;
      pipe.drain();
      output.flush();
      rmSync(script, { force: true });
      return { end: cutShort ?? exit.end, folder: exit.folder || folder, lingers: shell.lingers() && !cutShort };
    });
    return { ended, stop, nextOutput: () => new Promise((resolve) => listeners.push(resolve)) };
  }

  async function endCommands(): Promise<void> {
    const marks = { variable: `${mark}=(?!served)\\w+`, isFile: (path: string) => dirname(path) === scratch };
    await endTree(marks, usual.groups());
    // The sandbox's end takes along whatever has shed its marks.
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

  return { start: (text, options) => startWith(usual, text, options), startWith, endCommands, endProcesses };
}
