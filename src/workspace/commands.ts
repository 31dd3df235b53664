// Starting shell commands that nobody attends: no terminal, no input, output to disk, and an owner for every process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { Outputs } from '../core/journal.ts';
import type { Command, CommandEnd, CommandOptions, Workspace } from '../core/workspace.ts';
import { type Guard, startGuard } from './guard.ts';
import { type Pipe, pipesIn } from './pipes.ts';
import { endTree, MARK_DESCRIPTOR } from './process-tree.ts';

const UNATTENDED = {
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

/**
 * The command comes in a file: arguments have a size limit, and `pkill -f` would find its own shell by them.
 * The folder that it ends in goes back in another.
 */
const SHELL = `__longrein=$1; shift; exec ${MARK_DESCRIPTOR}<"$__longrein"; trap '{ pwd >| "$__longrein.folder"; } 2>/dev/null' EXIT; eval "$(<"$__longrein")"`;

export interface Place {
  run: string;
  root: string;
  scratch: string;
  outputs: Outputs;
  env: Workspace['env'];
  harnessOwns: Workspace['harnessOwns'];
}

export function commandsIn(place: Place): Pick<Workspace, 'start' | 'endProcesses'> {
  const { root, outputs } = place;
  const scratch = realpathSync(place.scratch);
  const mark = `LONGREIN_RUN_${place.run}`;
  const env = { ...place.env, ...UNATTENDED };
  const openPipe = pipesIn(scratch);
  const pipes = new Set<Pipe>();
  let guard: Guard | undefined;

  async function start(text: string, { ref, folder = root, timeoutMs, signal }: CommandOptions): Promise<Command> {
    const script = join(scratch, ref);
    writeFileSync(script, text);
    const output = outputs.create(ref);
    let listeners: (() => void)[] = [];
    let cutShort: CommandEnd | undefined;
    let ending: Promise<void> | undefined;

    const pipe = await openPipe({
      data(bytes) {
        try {
          output.write(bytes);
        } catch (error) {
          void end({ how: 'flooded', reason: messageOf(error) });
          pipe.close();
        }
        for (const listener of listeners) listener();
        listeners = [];
      },
      closed() {
        output.close();
        pipes.delete(pipe);
      },
    });
    pipes.add(pipe);

    guard ??= startGuard();
    const shell = spawn('bash', ['-c', SHELL, 'bash', script], {
      cwd: folder,
      env: { ...env, PWD: folder, [mark]: ref },
      stdio: ['ignore', pipe.writeEnd, pipe.writeEnd],
      detached: true,
    });
    closeSync(pipe.writeEnd);
    const group = shell.pid;
    if (group === undefined) {
      const [error] = await once(shell, 'error');
      throw new Error(`bash could not be started in ${folder}: ${messageOf(error)}`);
    }
    guard.watch(group);

    function end(how: CommandEnd): Promise<void> {
      cutShort ??= how;
      ending ??= endTree(
        { variable: `${mark}=${ref}`, isFile: (path) => path === script },
        group && guard?.groups.has(group) ? [group] : [],
      );
      return ending;
    }
    const stop = (): Promise<void> => end({ how: 'stopped' });
    const timer = timeoutMs === undefined ? undefined : setTimeout(end, timeoutMs, { how: 'timeout' });
    if (signal?.aborted) void stop();
    signal?.addEventListener('abort', stop);

    const ended = once(shell, 'exit').then(async ([code, killer]) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      await ending;
      pipe.drain();
      guard?.forgetEmptyGroups();
      const byItself: CommandEnd = code === null ? { how: 'signalled', signal: killer } : { how: 'exited', code };
      return {
        end: cutShort ?? byItself,
        folder: lastFolder(script) || folder,
        lingers: !cutShort && guard?.groups.has(group) === true,
      };
    });
    return { ended, stop, nextOutput: () => new Promise((resolve) => listeners.push(resolve)) };
  }

  async function endProcesses(): Promise<void> {
    await endTree({ variable: `${mark}=\\w+`, isFile: (path) => dirname(path) === scratch }, guard?.groups ?? []);
    for (const pipe of pipes) {
      pipe.drain();
      pipe.close();
    }
    guard?.close();
    guard = undefined;
  }

  return { start, endProcesses };
}

function lastFolder(script: string): string {
  const file = `${script}.folder`;
  const folder = existsSync(file) ? readFileSync(file, 'utf8').slice(0, -1) : '';
  for (const path of [script, file]) rmSync(path, { force: true });
  return folder;
}
