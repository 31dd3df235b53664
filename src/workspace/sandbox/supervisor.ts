// The supervisor: one shell that lives in the sandbox for the whole session, and starts each command there. Commands
// therefore share a network and can reach each other's servers, and none pays for starting a sandbox.
//
// This file starts the supervisor and talks to it. `supervisor.sh` has its loop, and describes the messages.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadShellScript } from '../package-files.ts';
import { type Launcher, SHELL, type Shell } from '../process/launcher.ts';

const START_MS = 120_000;
/**
 * A command's waiter (the subshell around it) closes the output just before it sends `ended`. If that message does not
 * follow within this time, the waiter has been killed.
 */
const REPORT_MS = 300;
/** How long a process gets to end by itself before SIGKILL. */
const POLITE_MS = 1000;

export interface Limits {
  /**
   * Set only if the user asks for it, since it also counts memory that is reserved and never used, as by a sanitizer.
   */
  memoryBytes?: number;
  cpuSeconds: number;
  processes: number;
}

/** A limit that is lower already, or that the system does not have, is left as it is. */
function ulimitCommands({ memoryBytes, cpuSeconds, processes }: Limits): string {
  const commands = [`ulimit -t ${Math.ceil(cpuSeconds)}`, `ulimit -u ${processes}`];
  if (memoryBytes) commands.unshift(`ulimit -d ${Math.ceil(memoryBytes / 1024)}`);
  return commands.join('; ');
}

/** It avoids the word "supervisor", so that a `pkill -f supervisor` for a project's own process does not match. */
const PROCESS_NAME = 'longrein-keeper';

/** The arguments with which bash becomes the supervisor. `prelude` runs first, and gets `args` from $2 on. */
export function keeperArguments(limits: Limits, prelude = '', args: string[] = []): string[] {
  const script = [prelude, `set_limits() { ${ulimitCommands(limits)}; }`, loadShellScript('sandbox/supervisor.sh')];
  return ['-c', script.join('\n'), PROCESS_NAME, SHELL, ...args];
}

/** One kind of sandbox, such as bubblewrap or Docker. */
export interface Backend {
  name: string;
  /** Starts a supervisor, with pipes for its three streams. `listening` settles when its network is ready. */
  spawn(): Promise<{ child: ChildProcess; listening?: Promise<unknown> }>;
  /**
   * Called after a failed start. It gives up something optional, and returns whether it did, so that another try makes
   * sense.
   */
  simplify?(): boolean;
  /** Receives each command's process group. Only for a backend whose group ids are valid outside the sandbox. */
  watch?(group: number): void;
  /** Cleans up what does not end with the supervisor. */
  close?(): Promise<void>;
}

interface Keeper {
  child: ChildProcess;
  tell(...fields: [string, string, string, string]): void;
  /** Waits for a message, and returns its last two fields; or undefined, if the supervisor dies first. */
  hear(verb: string, mark: string): Promise<[string, string] | undefined>;
}

async function startKeeper(backend: Backend): Promise<Keeper> {
  const { child, listening } = await backend.spawn();
  const waiting = new Map<string, (fields?: [string, string]) => void>();
  let heard = '';
  let complaint = '';
  let isGone = false;

  function gone(error?: Error | number | null): void {
    if (error instanceof Error) complaint = error.message;
    isGone = true;
    for (const wake of waiting.values()) wake();
  }
  child.on('error', gone).on('close', gone);
  child.stdin?.on('error', () => {});
  child.stderr?.on('data', (chunk) => {
    complaint = (complaint + chunk).slice(-500);
  });
  child.stdout?.setEncoding('utf8').on('data', (chunk) => {
    const fields = (heard + chunk).split('\0');
    while (fields.length > 4) {
      const [verb, mark, first = '', second = ''] = fields.splice(0, 4);
      waiting.get(`${verb} ${mark}`)?.([first, second]);
      waiting.delete(`${verb} ${mark}`);
    }
    heard = fields.join('\0');
  });

  const keeper: Keeper = {
    child,
    tell(...fields) {
      child.stdin?.write(`${fields.join('\0')}\0`);
    },
    hear: (verb, mark) => new Promise((wake) => (isGone ? wake(undefined) : waiting.set(`${verb} ${mark}`, wake))),
  };
  const deadline = setTimeout(() => child.kill('SIGKILL'), START_MS);
  const isReady = await keeper.hear('ready', '');
  // No message is called "never", so that wait ends only if the supervisor dies.
  if (isReady) await Promise.race([listening, keeper.hear('never', '')]);
  clearTimeout(deadline);
  if (!isGone) return keeper;
  await backend.close?.();
  if (backend.simplify?.()) return startKeeper(backend);
  throw new Error(`${backend.name} did not start: ${complaint.trim() || 'it gave no reason'}`);
}

/** The fields of an `ended` message. There are none if the command's waiter or the supervisor was killed. */
function parseEnded(fields: [string, string] | undefined): Awaited<Shell['exited']> {
  if (!fields) return { end: { how: 'signalled', signal: 'a signal' } };
  const [status, folderLine] = fields;
  return {
    end: { how: 'exited', code: Number.parseInt(status, 10) },
    folder: folderLine.slice(0, -1),
    wasLastProcess: status.endsWith('last'),
  };
}

/**
 * Throws if the sandbox cannot start. If it `isKnownToStart`, the start is put off until the first command. A
 * supervisor that dies is started again: no command ever runs outside the sandbox.
 */
export async function sandboxLauncher(backend: Backend, isProven = false): Promise<Launcher> {
  let keeper = isProven ? undefined : await startKeeper(backend);
  let starting: Promise<Keeper> | undefined;

  async function revive(): Promise<Keeper> {
    if (keeper && (keeper.child.exitCode !== null || keeper.child.signalCode)) await close();
    keeper ??= await startKeeper(backend);
    return keeper;
  }

  async function close(): Promise<void> {
    const { child } = keeper ?? {};
    keeper = undefined;
    if (!child) return;
    const exit = child.exitCode === null && !child.signalCode ? once(child, 'exit') : undefined;
    const deadline = setTimeout(() => child.kill('SIGKILL'), POLITE_MS);
    child.stdin?.end();
    await exit;
    clearTimeout(deadline);
    await backend.close?.();
  }

  return {
    close,
    groups: () => [],

    async launch({ script, folder, pipe, mark: [variable, value] }): Promise<Shell> {
      const mark = `${variable}=${value}`;
      try {
        starting ??= revive().finally(() => {
          starting = undefined;
        });
        const { tell, hear } = await starting;
        const started = hear('started', mark);
        const ended = hear('ended', mark);
        tell('start', mark, script, `${pipe.path}\n${folder}`);
        const [group] = (await started) ?? [];
        if (!group) throw new Error('The sandbox has died. Send the command again, and it will be started anew.');
        backend.watch?.(Number(group));

        const report = Promise.race([ended, pipe.closed.then(() => sleep(REPORT_MS, undefined, { ref: false }))]);
        return {
          exited: report.then(parseEnded),
          lingers: () => pipe.isOpen(),
          async end(endMarked) {
            // First end the processes that carry the mark, while the waiter is alive to report. Then signal the group
            // through the supervisor, which reaches processes that cannot be seen from outside the sandbox.
            await endMarked([]);
            if (pipe.isOpen()) pipe.drain();
            if (!pipe.isOpen()) return;
            tell('signal', mark, 'TERM', group);
            await Promise.race([pipe.closed, sleep(POLITE_MS, undefined, { ref: false })]);
            if (pipe.isOpen()) tell('signal', mark, 'KILL', group);
            pipe.drain();
            pipe.close();
          },
        };
      } finally {
        closeSync(pipe.writeEnd);
      }
    },
  };
}
