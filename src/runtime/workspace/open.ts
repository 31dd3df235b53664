// Puts a run's workspace together from its settings: what it may touch, what runs its commands, and its snapshots.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { RunHeader, RunReader, RunWriter } from '../../core/journal.ts';
import type { Snapshots } from '../../core/snapshots.ts';
import type { Access, Mount, Workspace } from '../../core/workspace.ts';
import { withoutKeys } from '../../models/providers.ts';
import type { AppContext } from '../../runs/runs.ts';
import { originContextOf, originsOfRun, type ParentFolder } from '../../settings/origins.ts';
import { configOf, type RunSettings } from '../../settings/settings.ts';
import { bytesOf } from '../../util/bytes.ts';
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
import { accessIn, credentialsIn } from '../../workspace/sandbox/mounts.ts';
import { sandboxLauncher } from '../../workspace/sandbox/supervisor.ts';
import { type OpenSnapshots, openSnapshots } from '../../workspace/snapshots/snapshots.ts';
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

export type OpenWorkspace = Workspace & { forChildren: InheritedSandbox; close(): Promise<void> };

export async function openWorkspace(
  app: AppContext,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  around: InheritedSandbox,
  { name: run, isAlone, travels, diedAt, watchForDeath }: ProcessOwner,
): Promise<OpenWorkspace> {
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
  const snapshots = snapshotsOf(app, header, writer, settings, { mayWatch: true, travels });
  let callOff: (() => void) | undefined;
  // The moment of a death only matters after a snapshot, which comes before any change to a file.
  const take: Snapshots['take'] = (...args) => {
    callOff ??= watchForDeath?.();
    return snapshots.take(...args);
  };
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
    diedAt,
    snapshots: { ...snapshots, take },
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
    async close() {
      await endProcesses();
      gitGuard?.close();
      box.overlays.close();
      closeChannels();
      await snapshots.close();
      callOff?.();
    },
  };
}

/** The part of a workspace that `diff` and `rollback` need too. */
export function snapshotsOf(
  { env }: AppContext,
  { id: run, folder: root }: RunHeader,
  writer: RunReader,
  settings: RunSettings,
  { mayWatch = false, travels = false } = {},
): OpenSnapshots {
  const credentials = credentialsIn(env.HOME ?? homedir()).filter((path) => isInside(root, path) && path !== root);
  return openSnapshots({
    run,
    root,
    env,
    git: travels ? undefined : { copiesFolder: writer.folders.tree },
    mayWatch,
    database: writer.snapshotStore(),
    largestFile: bytesOf(settings.snapshotFileSize),
    quota: bytesOf(settings.snapshotQuota),
    usersIgnoreFile: join(configOf(env), '../git/ignore'),
    skips: (path) => writer.owns(path) !== undefined || credentials.includes(path),
  });
}
