// Spawns processes that Longrein exchanges messages with: a command in the sandbox, or a program of the user's on the
// host.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Channel, ProgramSpec, Workspace } from '../../core/workspace.ts';
import { codeOf } from '../../util/errors.ts';
import { shellQuote } from '../../util/shell.ts';
import { type CommandContext, runMarkVariable } from './commands.ts';
import { killProcessTree } from './process-tree.ts';
import { withTrustedPath } from './project-environment.ts';
import { type Reaper, startReaper } from './reaper.ts';

const MAX_STDERR_TAIL_BYTES = 1000;
/** How long to wait for the rest of stderr after a program has been killed. */
const STDERR_DRAIN_MS = 200;

type Channels = Pick<Workspace, 'spawnSandboxed' | 'spawnOnHost'> & { close(): void };

/** `env` is the environment of the programs that run on the host. */
export function createChannels(
  { run, root, scratch, outputs }: CommandContext,
  start: Workspace['start'],
  env: Workspace['env'],
): Channels {
  let reaper: Reaper | undefined;
  let hostProcessCount = 0;

  async function spawnSandboxed(text: string, ref: string): Promise<Channel> {
    const inputFifo = join(scratch, `${ref}.in`);
    const outputFifo = join(scratch, `${ref}.out`);
    await promisify(execFile)('mkfifo', [inputFifo, outputFifo], { env: withTrustedPath(process.env) });
    const { O_RDONLY, O_RDWR, O_WRONLY, O_NONBLOCK } = constants;
    const sender = new Socket({ fd: openSync(inputFifo, O_RDWR | O_NONBLOCK), readable: false }).on('error', () => {});
    const received = new Socket({ fd: openSync(outputFifo, O_RDONLY | O_NONBLOCK), writable: false });
    // This write end stays open until the command ends. Otherwise the reader would see EOF before the command opens the
    // pipe.
    const heldWriteEnd = openSync(outputFifo, O_WRONLY);
    function release(): void {
      closeSync(heldWriteEnd);
      sender.destroy();
      for (const path of [inputFifo, outputFifo]) rmSync(path, { force: true });
    }
    const command = await start(`exec 3<${shellQuote(inputFifo)} 4>${shellQuote(outputFifo)}\n${text}`, { ref }).catch(
      (error) => {
        received.destroy();
        release();
        throw error;
      },
    );
    void command.ended.then(command.stop).finally(release);
    return {
      send(message) {
        sender.write(message);
      },
      received,
      stderrTail: () =>
        outputs.slice(ref, Math.max(0, outputs.size(ref) - MAX_STDERR_TAIL_BYTES), outputs.size(ref)).toString(),
      stop: command.stop,
    };
  }

  async function spawnOnHost({ command, args, cwd = root, env: extraEnv }: ProgramSpec): Promise<Channel> {
    const variable = runMarkVariable(run);
    const value = `served${++hostProcessCount}`;
    const child = spawn(command, args, { cwd, env: { ...env, ...extraEnv, [variable]: value }, detached: true });
    await once(child, 'spawn').catch((error) => {
      throw codeOf(error) === 'ENOENT' ? new Error(`there is no program "${command}", or no folder ${cwd}`) : error;
    });
    reaper ??= startReaper();
    reaper.watch(child.pid as number);

    let stderrTail = '';
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text) => {
      stderrTail = (stderrTail + text).slice(-MAX_STDERR_TAIL_BYTES);
    });
    const stderrClosed = new Promise((resolve) => child.stderr.on('close', resolve));
    let stopping: Promise<void> | undefined;
    async function kill(): Promise<void> {
      await killProcessTree({ variable: `${variable}=${value}`, isMarkFile: () => false }, [child.pid as number]);
      await Promise.race([stderrClosed, sleep(STDERR_DRAIN_MS, undefined, { ref: false })]);
    }
    function stop(): Promise<void> {
      child.stdin.end();
      stopping ??= kill();
      return stopping;
    }
    // The program's children would keep its stdout open, and so hide that it has died.
    child.on('exit', stop);
    return {
      send(message) {
        child.stdin.write(message);
      },
      received: child.stdout,
      stderrTail: () => stderrTail,
      stop,
    };
  }

  return { spawnSandboxed, spawnOnHost, close: () => reaper?.close() };
}
