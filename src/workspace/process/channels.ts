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
import { quoted } from '../../util/shell.ts';
import { markOf, type Place } from './commands.ts';
import { endTree } from './process-tree.ts';
import { withTrustedPath } from './project-environment.ts';
import { type Guard, startGuard } from './reaper.ts';

const COMPLAINT_BYTES = 1000;
/** How long to wait for the rest of stderr after a program has been killed. */
const LAST_WORDS_MS = 200;

type Channels = Pick<Workspace, 'spawnSandboxed' | 'spawnOnHost'> & { close(): void };

/** `env` is the environment of the programs that run on the host. */
export function channelsIn(
  { run, root, scratch, outputs }: Place,
  start: Workspace['start'],
  env: Workspace['env'],
): Channels {
  let reaper: Guard | undefined;
  let served = 0;

  async function spawnSandboxed(text: string, ref: string): Promise<Channel> {
    const inward = join(scratch, `${ref}.in`);
    const outward = join(scratch, `${ref}.out`);
    await promisify(execFile)('mkfifo', [inward, outward], { env: withTrustedPath(process.env) });
    const { O_RDONLY, O_RDWR, O_WRONLY, O_NONBLOCK } = constants;
    const sender = new Socket({ fd: openSync(inward, O_RDWR | O_NONBLOCK), readable: false }).on('error', () => {});
    const received = new Socket({ fd: openSync(outward, O_RDONLY | O_NONBLOCK), writable: false });
    // This write end stays open until the command ends. Otherwise the reader would see EOF before the command opens the
    // pipe.
    const held = openSync(outward, O_WRONLY);
    function release(): void {
      closeSync(held);
      sender.destroy();
      for (const path of [inward, outward]) rmSync(path, { force: true });
    }
    const command = await start(`exec 3<${quoted(inward)} 4>${quoted(outward)}\n${text}`, { ref }).catch((error) => {
      received.destroy();
      release();
      throw error;
    });
    void command.ended.then(command.stop).finally(release);
    return {
      send(message) {
        sender.write(message);
      },
      received,
      stderrTail: () =>
        outputs.slice(ref, Math.max(0, outputs.size(ref) - COMPLAINT_BYTES), outputs.size(ref)).toString(),
      stop: command.stop,
    };
  }

  async function spawnOnHost({ command, args, cwd = root, env: extraEnv }: ProgramSpec): Promise<Channel> {
    const variable = markOf(run);
    const value = `served${++served}`;
    const child = spawn(command, args, { cwd, env: { ...env, ...extraEnv, [variable]: value }, detached: true });
    await once(child, 'spawn').catch((error) => {
      throw codeOf(error) === 'ENOENT' ? new Error(`there is no program "${command}", or no folder ${cwd}`) : error;
    });
    reaper ??= startGuard();
    reaper.watch(child.pid as number);

    let complaint = '';
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text) => {
      complaint = (complaint + text).slice(-COMPLAINT_BYTES);
    });
    const drained = new Promise((resolve) => child.stderr.on('close', resolve));
    let ending: Promise<void> | undefined;
    async function kill(): Promise<void> {
      await endTree({ variable: `${variable}=${value}`, isFile: () => false }, [child.pid as number]);
      await Promise.race([drained, sleep(LAST_WORDS_MS, undefined, { ref: false })]);
    }
    function stop(): Promise<void> {
      child.stdin.end();
      ending ??= kill();
      return ending;
    }
    // The program's children would keep its stdout open, and so hide that it has died.
    child.on('exit', stop);
    return {
      send(message) {
        child.stdin.write(message);
      },
      received: child.stdout,
      stderrTail: () => complaint,
      stop,
    };
  }

  return { spawnSandboxed, spawnOnHost, close: () => reaper?.close() };
}
