// The one function that runs a check: in a clean room, with the result of each test.

import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandResult, Host, RunOptions } from '../core/host.ts';
import { servicesOf } from '../core/services.ts';
import type { CleanRoom, Workspace } from '../core/workspace.ts';
import { parseJson } from '../util/json.ts';
import { quoted } from '../util/shell.ts';
import { projectEnvironment } from '../workspace/process/project-environment.ts';
import { type OtherFiles, swapInFiles } from './other-files.ts';
import type { TestReport } from './results/types.ts';

export interface CheckOptions extends Pick<RunOptions, 'timeoutMs' | 'label' | 'input' | 'env'> {
  command: string;
  /** A worktree to run it in. The workspace's root by default. */
  folder?: string;
  /** A command that runs first, and may leave servers running for the check. If it fails, so does the check. */
  startCommand?: string;
  /** Run it with these in place of the workspace's files. The workspace itself is not touched. */
  otherFiles?: OtherFiles;
  /** For several checks that share one start of the servers. */
  room?: PreparedRoom;
}

export interface CheckRun extends Omit<CommandResult, 'stop'> {
  /** What ran: the check, or the start command if that failed. */
  command: string;
  report: TestReport;
}

export interface PreparedRoom extends CleanRoom {
  /** Of the start command. */
  failure?: CheckRun;
}

/** The check could not be given other files. It has not run. */
export class NoCleanRoom extends Error {}

export const NO_TESTS: TestReport = { tests: [], isUnfinished: false, unreadable: [] };

export async function runCheck(host: Host, options: CheckOptions): Promise<CheckRun> {
  const { command, room, timeoutMs, label, input, env } = options;
  if (!room) return inCleanRoom(host, options, (opened) => runCheck(host, { ...options, room: opened }));
  if (room.failure) return room.failure;

  const { folder = room.root, otherFiles } = options;
  const { watchTests } = await import('./results/index.ts');
  const writtenTo = options.folder ?? room.writtenTo;
  const watch = await watchTests({ command, root: folder, writtenTo, tmp: tmpOf(host.workspace) });
  const prelude = `cd ${quoted(folder)} || exit\n${projectEnvironment()}${otherFiles ? OWN_BUILD_FOLDER : ''}${watch.prelude}`;
  const { stop: _, ...ran } = await host.run(command, { timeoutMs, label, input, env, room, prelude });
  const report = masked(await watch.collect({ outputPath: host.outputs.path(ran.ref) }), host);
  await host.outputs.save(`${ran.ref}-tests`, Buffer.from(JSON.stringify(report)));
  return { ...ran, command, report };
}

/** Cargo goes by the times of files, so a build of other files in a shared folder would pass for one of the real ones. */
const OWN_BUILD_FOLDER = '[ -z "$CARGO_TARGET_DIR" ] || export CARGO_TARGET_DIR=$PWD/target\n';

export async function inCleanRoom<T>(
  host: Host,
  {
    folder,
    startCommand,
    otherFiles,
    timeoutMs,
  }: Pick<CheckOptions, 'folder' | 'startCommand' | 'otherFiles' | 'timeoutMs'>,
  use: (room: PreparedRoom) => Promise<T>,
): Promise<T> {
  const { workspace } = host;
  const room = await workspace
    .openCleanRoom({ isThrowaway: otherFiles !== undefined, worktree: folder })
    .catch((error) => {
      throw otherFiles ? new NoCleanRoom(error.message) : error;
    });
  try {
    const problem = otherFiles && (await swapInFiles(otherFiles, room, host, tmpOf(workspace)));
    if (problem) throw new NoCleanRoom(problem);
    if (!startCommand) return await use(room);

    removePidFiles(workspace);
    const prelude = projectEnvironment();
    const { stop: _, ...started } = await host.run(startCommand, { timeoutMs, room, prelude, keepAlive: true });
    const hasFailed = started.end.how !== 'exited' || started.end.code !== 0;
    return await use({
      ...room,
      failure: hasFailed ? { ...started, command: startCommand, report: NO_TESTS } : undefined,
    });
  } finally {
    await room.close();
    if (startCommand) removePidFiles(workspace);
  }
}

/** The results that an earlier run of a check has stored, by the ref of its output. */
export async function storedReport({ outputs }: Host, ref: string): Promise<TestReport> {
  const bytes = await outputs.load(`${ref}-tests`);
  return (parseJson(new TextDecoder().decode(bytes)) as TestReport | undefined) ?? NO_TESTS;
}

const tmpOf = ({ tmp, sandbox }: Workspace): { seen: string; real: string } => ({
  seen: tmp,
  real: sandbox?.realTmp ?? tmp,
});

function masked(report: TestReport, host: Host): TestReport {
  const { mask } = servicesOf(host).storage;
  const tests = report.tests.map((test) => ({
    ...test,
    id: mask(test.id),
    message: test.message && mask(test.message),
  }));
  return { ...report, tests };
}

/** Each sandbox numbers its processes anew, so a pid file that another one wrote would name the wrong process. */
function removePidFiles({ sandbox }: Workspace): void {
  if (!sandbox) return;
  for (const entry of readdirSync(sandbox.realTmp, { withFileTypes: true }))
    if (entry.isFile() && entry.name.endsWith('.pid')) rmSync(join(sandbox.realTmp, entry.name), { force: true });
}
