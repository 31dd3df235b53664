// The supervisor: one shell that lives in the sandbox for the whole session, and starts each command there. Commands
// therefore share a network and can reach each other's servers, and none pays for starting a sandbox.
//
// This file starts the supervisor and talks to it. `supervisor.sh` has its loop, and describes the messages.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadShellScript } from '../package-files.ts';
import { COMMAND_WRAPPER, type LaunchedShell, type Launcher } from '../process/launcher.ts';

const START_TIMEOUT_MS = 120_000;
/**
 * A command's waiter (the subshell around it) closes the output just before it sends `ended`. If that message does not
 * follow within this time, the waiter has been killed. On a busy machine, either side may be held up for seconds.
 */
const END_REPORT_WAIT_MS = 10_000;
/** The same for a command that is being ended, whose exit code does not matter. */
const KILLED_REPORT_WAIT_MS = 300;
/** How long a process gets to end by itself before SIGKILL. */
const KILL_GRACE_MS = 1000;

export interface ResourceLimits {
  /**
   * Set only if the user asks for it, since it also counts memory that is reserved and never used, as by a sanitizer.
   */
  memoryBytes?: number;
  cpuSeconds: number;
  processes: number;
}

/** A limit that is lower already, or that the system does not have, is left as it is. */
function ulimitCommands({ memoryBytes, cpuSeconds, processes }: ResourceLimits): string {
  const commands = [`ulimit -t ${Math.ceil(cpuSeconds)}`, `ulimit -u ${processes}`];
  if (memoryBytes) commands.unshift(`ulimit -d ${Math.ceil(memoryBytes / 1024)}`);
  return commands.join('; ');
}

/** It avoids the word "supervisor", so that a `pkill -f supervisor` for a project's own process does not match. */
const PROCESS_NAME = 'longrein-keeper';

/** The arguments with which bash becomes the supervisor. `prelude` runs first, and gets `args` from $2 on. */
export function supervisorArguments(limits: ResourceLimits, prelude = '', args: string[] = []): string[] {
  const script = [prelude, `set_limits() { ${ulimitCommands(limits)}; }`, loadShellScript('sandbox/supervisor.sh')];
  return ['-c', script.join('\n'), PROCESS_NAME, COMMAND_WRAPPER, ...args];
}

/** One kind of sandbox, such as bubblewrap or Docker. */
export interface SandboxBackend {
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

interface Supervisor {
  child: ChildProcess;
  send(...fields: [string, string, string, string]): void;
  /** Waits for a message, and returns its last two fields; or undefined, if the supervisor dies first. */
  receive(verb: string, mark: string): Promise<[string, string] | undefined>;
}

async function startSupervisor(backend: SandboxBackend): Promise<Supervisor> {
  const { child, listening } = await backend.spawn();
  const waiting = new Map<string, (fields?: [string, string]) => void>();
  let unparsed = '';
  let stderrTail = '';
  let isGone = false;

  function onGone(error?: Error | number | null): void {
    if (error instanceof Error) stderrTail = error.message;
    isGone = true;
    for (const wake of waiting.values()) wake();
  }
  child.on('error', onGone).on('close', onGone);
  child.stdin?.on('error', () => {});
  child.stderr?.on('data', (chunk) => {
    stderrTail = (stderrTail + chunk).slice(-500);
  });
  child.stdout?.setEncoding('utf8').on('data', (chunk) => {
    const fields = (unparsed + chunk).split('\0');
    while (fields.length > 4) {
      const [verb, mark, first = '', second = ''] = fields.splice(0, 4);
      waiting.get(`${verb} ${mark}`)?.([first, second]);
      waiting.delete(`${verb} ${mark}`);
    }
    unparsed = fields.join('\0');
  });

  const supervisor: Supervisor = {
    child,
    send(...fields) {
      child.stdin?.write(`${fields.join('\0')}\0`);
    },
    receive: (verb, mark) => new Promise((wake) => (isGone ? wake(undefined) : waiting.set(`${verb} ${mark}`, wake))),
  };
  const deadline = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  const isReady = await supervisor.receive('ready', '');
  // No message is called "never", so that wait ends only if the supervisor dies.
  if (isReady) await Promise.race([listening, supervisor.receive('never', '')]);
  clearTimeout(deadline);
  if (!isGone) return supervisor;
  await backend.close?.();
  if (backend.simplify?.()) return startSupervisor(backend);
  throw new Error(`${backend.name} did not start: ${stderrTail.trim() || 'it gave no reason'}`);
}

/** The fields of an `ended` message. There are none if the command's waiter or the supervisor was killed. */
function parseEnded(fields: [string, string] | undefined): Awaited<LaunchedShell['exited']> {
  if (!fields) return { end: { how: 'signalled', signal: 'a signal' } };
  const [status, folderLine] = fields;
  return {
    end: { how: 'exited', code: Number.parseInt(status, 10) },
    folder: folderLine.slice(0, -1),
    wasLastProcess: status.endsWith('last'),
  };
}

function waitForLateReport(ending: Promise<void>): Promise<undefined> {
  const wait = (ms: number): Promise<undefined> => sleep(ms, undefined, { ref: false });
  return Promise.race([wait(END_REPORT_WAIT_MS), ending.then(() => wait(KILLED_REPORT_WAIT_MS))]);
}

/**
 * Throws if the sandbox cannot start. If it `isKnownToStart`, the start is put off until the first command. A
 * supervisor that dies is started again: no command ever runs outside the sandbox.
 */
export async function createSandboxLauncher(backend: SandboxBackend, isKnownToStart = false): Promise<Launcher> {
  let supervisor = isKnownToStart ? undefined : await startSupervisor(backend);
  let starting: Promise<Supervisor> | undefined;

  async function ensureRunning(): Promise<Supervisor> {
    if (supervisor && (supervisor.child.exitCode !== null || supervisor.child.signalCode)) await close();
    supervisor ??= await startSupervisor(backend);
    return supervisor;
  }

  async function close(): Promise<void> {
    const { child } = supervisor ?? {};
    supervisor = undefined;
    if (!child) return;
    const exit = child.exitCode === null && !child.signalCode ? once(child, 'exit') : undefined;
    const deadline = setTimeout(() => child.kill('SIGKILL'), KILL_GRACE_MS);
    child.stdin?.end();
    await exit;
    clearTimeout(deadline);
    await backend.close?.();
  }

  return {
    close,
    groups: () => [],
    // Elsewhere the supervisor must stay awake, since it is what ends the commands if Longrein dies.
    sandboxPid: () => (process.platform === 'linux' ? supervisor?.child.pid : undefined),

    async launch({ script, folder, pipe, mark: [variable, value] }): Promise<LaunchedShell> {
      const mark = `${variable}=${value}`;
      try {
        starting ??= ensureRunning().finally(() => {
          starting = undefined;
        });
        const { send, receive } = await starting;
        const started = receive('started', mark);
        const ended = receive('ended', mark);
        send('start', mark, script, `${pipe.path}\n${folder}`);
        const [group] = (await started) ?? [];
        if (!group) throw new Error('The sandbox has died. Send the command again, and it will be started anew.');
        backend.watch?.(Number(group));

        let markEnding = (): void => {};
        const ending = new Promise<void>((resolve) => {
          markEnding = resolve;
        });
        const report = Promise.race([ended, pipe.closed.then(() => waitForLateReport(ending))]);
        return {
          exited: report.then(parseEnded),
          hasLiveProcesses: () => pipe.isOpen(),
          async end(endMarked) {
            markEnding();
            // First end the processes that carry the mark, while the waiter is alive to report. Then signal the group
            // through the supervisor, which reaches processes that cannot be seen from outside the sandbox.
            await endMarked([]);
            if (pipe.isOpen()) pipe.drain();
            if (!pipe.isOpen()) return;
            send('signal', mark, 'TERM', group);
            await Promise.race([pipe.closed, sleep(KILL_GRACE_MS, undefined, { ref: false })]);
            if (pipe.isOpen()) send('signal', mark, 'KILL', group);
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
