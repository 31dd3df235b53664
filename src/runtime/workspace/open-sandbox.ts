// Opens the long-lived part of a run's workspace from its settings: what the run may touch, and what runs its commands.

import { join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { RunHeader, RunWriter } from '../../core/journal.ts';
import type { UserContext } from '../../core/user-context.ts';
import type { Access, Mount, Workspace } from '../../core/workspace.ts';
import { withoutKeys } from '../../models/providers.ts';
import { originContextOf, originsOfRun, type ParentFolder } from '../../settings/origins.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { milliseconds } from '../../util/duration.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { isInside } from '../../util/paths.ts';
import { restrictedBy } from '../../workspace/files/path-rules.ts';
import { movesOf } from '../../workspace/git/origin.ts';
import { finishEarlierSweeps, type OpenGitGuard } from '../../workspace/git-guard/guard.ts';
import { channelsIn } from '../../workspace/process/channels.ts';
import { commandsIn } from '../../workspace/process/commands.ts';
import { directLauncher } from '../../workspace/process/direct.ts';
import { movedEnv } from '../../workspace/process/moved-env.ts';
import { adviceOn } from '../../workspace/sandbox/advice.ts';
import { accessIn } from '../../workspace/sandbox/mounts.ts';
import { sandboxLauncher } from '../../workspace/sandbox/supervisor.ts';
import { cleanRooms } from './clean-room.ts';
import { gitGuardFor, guardedCleanRooms, guardedLauncher } from './git-guard.ts';
import type { ProcessOwner } from './process-owner.ts';
import { backendOf, boxOf, patternsOf, sandboxOf } from './sandbox.ts';

/** Through these a file tool would reach the harness's own environment, and its keys. */
const NOT_FILES = ['/proc', '/sys', '/dev'];

/** What a child's workspace takes from its parent's. */
export interface InheritedSandbox {
  /** Folders that the sandbox would hide: of the user's skills and plugins, and the outputs and workspaces of the runs above. */
  shown: string[];
  packages?: string;
  hidden?: string[];
  /** The parent's folder, and those that it is a copy of. */
  parent?: ParentFolder;
  /** These are not passed on, and with them nothing but a sandbox will do. */
  mounts?: Mount[];
  /** The parent's sandbox has started, or why it has not. */
  sandbox?: { problem?: string };
  gitGuard?: OpenGitGuard;
}

/** A workspace without the parts that each turn opens for itself. */
export interface OpenSandbox extends Omit<Workspace, 'snapshots' | 'diedAt'> {
  forChildren: InheritedSandbox;
  /** End every process of the run, and release the sandbox. It needs the run's lease. */
  close(): Promise<void>;
  /** Release the sandbox alone, when another process has taken the run over. */
  detach(): Promise<void>;
}

export async function openSandbox(
  app: UserContext,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  around: InheritedSandbox,
  { name: run, isAlone, diedAt }: ProcessOwner,
): Promise<OpenSandbox> {
  const { folder: root, id } = header;
  const { scratch, outputs, folders } = writer;
  const isFull = settings.permission === 'full';
  const shown = [join(folders.run, 'outputs'), ...around.shown.filter((folder) => folder !== root)];
  const [worktreesDir, caches] = [join(folders.run, 'annex'), around.packages ?? join(folders.workspace, 'packages')];
  finishEarlierSweeps(folders.run, diedAt);
  const origins = originsOfRun(app, header, settings, around.parent);
  const box = boxOf(
    { run, root, data: app.home, tmp: join(folders.run, 'tmp'), caches, worktreesDir, scratch, readable: shown },
    settings,
    origins.length ? movedEnv(app.env, movesOf(origins), settings.verify as string | undefined) : app.env,
    around,
  );
  const { env, mounts } = box;

  const backend = isFull && settings.sandbox !== 'docker' ? undefined : backendOf(box, settings, [scratch]);
  const started =
    backend && (around.sandbox?.problem ?? (await sandboxLauncher(backend, Boolean(around.sandbox)).catch(messageOf)));
  if (typeof started === 'string') box.overlays.close();
  // Someone who asks for a container wants its image, and nothing else would do.
  if (typeof started === 'string' && settings.sandbox === 'docker')
    throw new UsageError(`${started}. Mend that, or leave --sandbox docker out.`);
  if (typeof started === 'string' && around.mounts)
    throw new UsageError(`Its sandbox did not start: ${started}.${adviceOn(started)}`);
  const confined = typeof started === 'object' ? started : undefined;
  const gitGuard =
    confined && settings.permission !== 'read-only'
      ? gitGuardFor(box, { header, runFolder: folders.run, data: app.home, inherited: around.gitGuard })
      : undefined;
  const launcher = confined && gitGuard ? guardedLauncher(confined, gitGuard) : confined;

  const isUnreadable = restrictedBy({ root, env }, patternsOf(settings.deny, 'read'));
  function access(path: string): Access {
    if (isUnreadable(path)) return 'hidden';
    if (isFull) return 'rw';
    return NOT_FILES.some((folder) => isInside(folder, path)) && !isInside(root, path)
      ? 'hidden'
      : accessIn(mounts, path);
  }

  const place = {
    run,
    isAlone,
    root,
    scratch,
    outputs,
    longestMs: settings.timeout ? milliseconds(settings.timeout) : undefined,
  };
  const commands = commandsIn(place, launcher ?? directLauncher(env));
  const { close: closeChannels, ...channels } = channelsIn(place, commands.start, withoutKeys(app.env));
  const sandbox = launcher && backend && sandboxOf(box, backend, settings);
  const sandboxProblem = typeof started === 'string' ? started : undefined;

  // Looking for processes takes longer than all else that a short child does.
  let mayHaveProcesses = !depthOf(id);
  const noted =
    <Args extends unknown[], Result>(start: (...args: Args) => Result) =>
    (...args: Args): Result => {
      mayHaveProcesses = true;
      return start(...args);
    };
  const openCleanRoom = cleanRooms({
    box,
    settings,
    scratch,
    data: app.home,
    commands,
    isSandboxed: Boolean(launcher),
    origins,
    originContext: () => originContextOf(app, root, settings),
  });
  const endProcesses = async (): Promise<void> => (mayHaveProcesses ? commands.endProcesses() : launcher?.close());
  function release(): void {
    gitGuard?.close();
    box.overlays.close();
    closeChannels();
  }
  return {
    root,
    worktreesDir,
    env,
    access,
    needsApprovalToRead: restrictedBy({ root, env }, isFull ? [] : patternsOf(settings.ask, 'read')),
    harnessOwns: writer.owns,
    sandbox,
    tmp: sandbox?.tmp ?? box.tmp,
    sandboxProblem,
    gitGuard,
    start: noted(commands.start),
    spawnSandboxed: noted(channels.spawnSandboxed),
    spawnOnHost: noted(channels.spawnOnHost),
    openCleanRoom: noted(gitGuard ? guardedCleanRooms(openCleanRoom, gitGuard) : openCleanRoom),
    endCommands: async () => void (mayHaveProcesses && (await commands.endCommands())),
    endProcesses,
    hasProcesses: commands.hasProcesses,
    denyReason: box.gate.refusal,
    forChildren: {
      shown: [...shown, root],
      packages: caches,
      hidden: around.hidden,
      parent: { root, origins },
      sandbox: backend && { problem: sandboxProblem },
      gitGuard,
    },
    close: () => endProcesses().then(release),
    detach: () => Promise.resolve(launcher?.close()).then(release),
  };
}
