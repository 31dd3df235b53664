// Runs a check in a clean room and collects the result of each test. Every check goes through `runCheck`.

import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandResult, Host, RunOptions } from '../core/host.ts';
import { servicesOf } from '../core/services.ts';
import type { CleanRoom, Workspace } from '../core/workspace.ts';
import { parseJson } from '../util/json.ts';
import { shellQuote } from '../util/shell.ts';
import { activateProjectScript } from '../workspace/process/project-environment.ts';
import { type FileReplacements, swapInFiles } from './replace-files.ts';
import type { TestReport } from './results/types.ts';

export interface CheckOptions extends Pick<RunOptions, 'timeoutMs' | 'label' | 'input' | 'env'> {
  command: string;
  /** The worktree to run the check in. The default is the workspace's root. */
  folder?: string;
  /** A command that runs first, and may leave servers running for the check. If it fails, so does the check. */
  startCommand?: string;
  /** Files that replace the workspace's for this run of the check. The workspace itself is not changed. */
  otherFiles?: FileReplacements;
  /** An open clean room, so that several checks can share the servers of one start command. */
  room?: PreparedCleanRoom;
}

export interface CheckRun extends Omit<CommandResult, 'stop'> {
  /** What ran: the check, or the start command if that failed. */
  command: string;
  report: TestReport;
}

export interface PreparedCleanRoom extends CleanRoom {
  /** The result of the start command, if it failed. */
  failure?: CheckRun;
}

/** The files could not be replaced in a clean room, so the check did not run. */
export class CleanRoomError extends Error {}

export const EMPTY_TEST_REPORT: TestReport = { tests: [], isUnfinished: false, unreadable: [] };

export async function runCheck(host: Host, options: CheckOptions): Promise<CheckRun> {
  const { command, room, timeoutMs, label, input, env } = options;
  if (!room) return withCleanRoom(host, options, (opened) => runCheck(host, { ...options, room: opened }));
  if (room.failure) return room.failure;

  const { folder = room.root, otherFiles } = options;
  const { watchTests } = await import('./results/index.ts');
  const writtenTo = options.folder ?? room.writtenTo;
  const watch = await watchTests({ command, root: folder, writtenTo, tmp: tmpPaths(host.workspace) });
  const prelude = `cd ${shellQuote(folder)} || exit\n${activateProjectScript()}${otherFiles ? PRIVATE_CARGO_TARGET : ''}${watch.prelude}`;
  const { stop: _, ...result } = await host.run(command, { timeoutMs, label, input, env, room, prelude });
  const report = maskReport(await watch.collect({ outputPath: host.outputs.path(result.ref) }), host);
  await host.outputs.save(`${result.ref}-tests`, Buffer.from(JSON.stringify(report)));
  return { ...result, command, report };
}

/**
 * Cargo decides what to rebuild by file times, so in a shared target directory it would later reuse a build of the
 * replaced files for the real ones.
 */
const PRIVATE_CARGO_TARGET = '[ -z "$CARGO_TARGET_DIR" ] || export CARGO_TARGET_DIR=$PWD/target\n';

/**
 * Opens a clean room, replaces files and runs the start command as the options say, calls `use`, and closes the room.
 */
export async function withCleanRoom<T>(
  host: Host,
  {
    folder,
    startCommand,
    otherFiles,
    timeoutMs,
  }: Pick<CheckOptions, 'folder' | 'startCommand' | 'otherFiles' | 'timeoutMs'>,
  use: (room: PreparedCleanRoom) => Promise<T>,
): Promise<T> {
  const { workspace } = host;
  const room = await workspace
    .openCleanRoom({ isThrowaway: otherFiles !== undefined, worktree: folder })
    .catch((error) => {
      throw otherFiles ? new CleanRoomError(error.message) : error;
    });
  try {
    const problem = otherFiles && (await swapInFiles(otherFiles, room, host, tmpPaths(workspace)));
    if (problem) throw new CleanRoomError(problem);
    if (!startCommand) return await use(room);

    removePidFiles(workspace);
    const prelude = activateProjectScript();
    const { stop: _, ...started } = await host.run(startCommand, { timeoutMs, room, prelude, keepAlive: true });
    const hasFailed = started.end.how !== 'exited' || started.end.code !== 0;
    return await use({
      ...room,
      failure: hasFailed ? { ...started, command: startCommand, report: EMPTY_TEST_REPORT } : undefined,
    });
  } finally {
    await room.close();
    if (startCommand) removePidFiles(workspace);
  }
}

/** Loads the test results that an earlier run of a check stored. `ref` is the reference to that run's output. */
export async function loadTestReport({ outputs }: Host, ref: string): Promise<TestReport> {
  const bytes = await outputs.load(`${ref}-tests`);
  return (parseJson(new TextDecoder().decode(bytes)) as TestReport | undefined) ?? EMPTY_TEST_REPORT;
}

const tmpPaths = ({ tmp, sandbox }: Workspace): { seen: string; real: string } => ({
  seen: tmp,
  real: sandbox?.realTmp ?? tmp,
});

function maskReport(report: TestReport, host: Host): TestReport {
  const { mask } = servicesOf(host).storage;
  const tests = report.tests.map((test) => ({
    ...test,
    id: mask(test.id),
    message: test.message && mask(test.message),
  }));
  return { ...report, tests };
}

/** Each sandbox has its own process ids, so a pid file from another sandbox would name the wrong process. */
function removePidFiles({ sandbox }: Workspace): void {
  if (!sandbox) return;
  for (const entry of readdirSync(sandbox.realTmp, { withFileTypes: true }))
    if (entry.isFile() && entry.name.endsWith('.pid')) rmSync(join(sandbox.realTmp, entry.name), { force: true });
}
