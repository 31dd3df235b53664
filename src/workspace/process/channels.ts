// Processes that the harness talks to: a command in the sandbox, or a program of the user's outside it.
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
const LAST_WORDS_MS = 200;

type Channels = Pick<Workspace, 'spawnSandboxed' | 'spawnOnHost'> & { close(): void };

/** `env` is what the user's programs get. */
export function channelsIn(
  { run, root, scratch, outputs }: Place,
  start: Workspace['start'],
  env: Workspace['env'],
): Channels {
  let guard: Guard | undefined;
  let served = 0;

  async function spawnSandboxed(text: string, ref: string): Promise<Channel> {
    const [inward = '', outward = ''] = ['in', 'out'].map((name) => join(scratch, `${ref}.${name}`));
    await promisify(execFile)('mkfifo', [inward, outward], { env: withTrustedPath(process.env) });
    const { O_RDONLY, O_RDWR, O_WRONLY, O_NONBLOCK } = constants;
    const sender = new Socket({ fd: openSync(inward, O_RDWR | O_NONBLOCK), readable: false }).on('error', () => {});
    const received = new Socket({ fd: openSync(outward, O_RDONLY | O_NONBLOCK), writable: false });
    // Held until the command ends, or the pipe would seem closed before the command has opened it.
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
      send: (message) => void sender.write(message),
      received,
      stderrTail: () =>
        outputs.slice(ref, Math.max(0, outputs.size(ref) - COMPLAINT_BYTES), outputs.size(ref)).toString(),
      stop: command.stop,
    };
  }

  async function spawnOnHost({ command, args, cwd = root, env: more }: ProgramSpec): Promise<Channel> {
    const [variable, value] = [markOf(run), `served${++served}`];
    const child = spawn(command, args, { cwd, env: { ...env, ...more, [variable]: value }, detached: true });
    await once(child, 'spawn').catch((error) => {
      throw codeOf(error) === 'ENOENT' ? new Error(`there is no program "${command}", or no folder ${cwd}`) : error;
    });
    guard ??= startGuard();
    guard.watch(child.pid as number);

    let complaint = '';
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text) => {
      complaint = (complaint + text).slice(-COMPLAINT_BYTES);
    });
    const drained = new Promise((resolve) => child.stderr.on('close', resolve));
    let ending: Promise<void> | undefined;
    function stop(): Promise<void> {
      child.stdin.end();
      ending ??= endTree({ variable: `${variable}=${value}`, isFile: () => false }, [child.pid as number]).then(
        async () => {
          await Promise.race([drained, sleep(LAST_WORDS_MS, undefined, { ref: false })]);
        },
      );
      return ending;
    }
    // Its children would keep the pipe open, and hide that it has died.
    child.on('exit', stop);
    return {
      send: (message) => void child.stdin.write(message),
      received: child.stdout,
      stderrTail: () => complaint,
      stop,
    };
  }

  return { spawnSandboxed, spawnOnHost, close: () => guard?.close() };
}
