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
/** A command's waiter closes its output just before it reports. If no report follows, the waiter has been killed. */
const REPORT_MS = 300;
const POLITE_MS = 1000;

export interface Limits {
  /** Only where the user asks: this limit counts memory that is reserved and never used, as a sanitizer's is. */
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

export interface Backend {
  name: string;
  /** Start a keeper, with pipes for its three streams. `listening` settles when its network is ready. */
  spawn(): Promise<{ child: ChildProcess; listening?: Promise<unknown> }>;
  /** After a keeper that did not start: give up what the sandbox can do without, and say whether there was any. */
  simplify?(): boolean;
  /** Told of each command's group, where that is a group of this machine's. */
  watch?(group: number): void;
  /** Clear away what the keeper's end does not. */
  close?(): Promise<void>;
}

interface Keeper {
  child: ChildProcess;
  tell(...fields: [string, string, string, string]): void;
  /** Settles with nothing if the keeper dies first. */
  hear(verb: string, mark: string): Promise<[string, string] | undefined>;
}

async function startKeeper(backend: Backend): Promise<Keeper> {
  const { child, listening } = await backend.spawn();
  const waiting = new Map<string, (fields?: [string, string]) => void>();
  let [heard, complaint, isGone] = ['', '', false];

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
    tell: (...fields) => void child.stdin?.write(`${fields.join('\0')}\0`),
    hear: (verb, mark) => new Promise((wake) => (isGone ? wake(undefined) : waiting.set(`${verb} ${mark}`, wake))),
  };
  const deadline = setTimeout(() => child.kill('SIGKILL'), START_MS);
  const isReady = await keeper.hear('ready', '');
  if (isReady) await Promise.race([listening, keeper.hear('never', '')]);
  clearTimeout(deadline);
  if (!isGone) return keeper;
  await backend.close?.();
  if (backend.simplify?.()) return startKeeper(backend);
  throw new Error(`${backend.name} did not start: ${complaint.trim() || 'it gave no reason'}`);
}

/**
 * Throws if the sandbox cannot start. One that `isProven` to start waits for its first command. One that dies is started
 * again; nothing ever runs outside it.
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
        const [started, ended] = [hear('started', mark), hear('ended', mark)];
        tell('start', mark, script, `${pipe.path}\n${folder}`);
        const [group] = (await started) ?? [];
        if (!group) throw new Error('The sandbox has died. Send the command again, and it will be started anew.');
        backend.watch?.(Number(group));

        const report = Promise.race([ended, pipe.closed.then(() => sleep(REPORT_MS, undefined, { ref: false }))]);
        const exited: Shell['exited'] = report.then((fields) =>
          fields
            ? {
                end: { how: 'exited', code: Number.parseInt(fields[0], 10) },
                folder: fields[1].slice(0, -1),
                wasLastProcess: fields[0].endsWith('last'),
              }
            : { end: { how: 'signalled', signal: 'a signal' } },
        );
        return {
          exited,
          lingers: () => pipe.isOpen(),
          async end(endMarked) {
            // By marks first, while the waiter is there to report. The keeper reaches what this machine cannot see.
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
