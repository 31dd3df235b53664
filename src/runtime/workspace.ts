// Puts a run's workspace together from its settings: what it may touch, what runs its commands, and its snapshots.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { bytesOf } from '../core/bytes.ts';
import { depthOf } from '../core/children.ts';
import { milliseconds } from '../core/duration.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import type { Snapshots } from '../core/snapshots.ts';
import type { Access, Mount, Workspace } from '../core/workspace.ts';
import { withoutKeys } from '../models/providers.ts';
import { channelsIn } from '../workspace/channels.ts';
import { commandsIn } from '../workspace/commands.ts';
import { directLauncher } from '../workspace/direct.ts';
import { movesOf } from '../workspace/git/origin.ts';
import { finishEarlierSweeps, type OpenGitGuard } from '../workspace/git-guard/guard.ts';
import { movedEnv } from '../workspace/moved-env.ts';
import { restrictedBy } from '../workspace/path-rules.ts';
import { isInside } from '../workspace/paths.ts';
import { adviceOn } from '../workspace/sandbox/advice.ts';
import { sandboxLauncher } from '../workspace/sandbox/keeper.ts';
import { accessIn, credentialsIn } from '../workspace/sandbox/mounts.ts';
import { type OpenSnapshots, openSnapshots } from '../workspace/snapshots/snapshots.ts';
import { backendOf, boxOf, patternsOf, sandboxOf } from './box.ts';
import { cleanRooms } from './clean-room.ts';
import { gitGuardFor, guardedCleanRooms, guardedLauncher } from './git-guard.ts';
import { originContextOf, originsOfRun, type ParentFolder } from './origins.ts';
import type { Site } from './runs.ts';
import { configOf, type RunSettings } from './settings.ts';
import type { Tenure } from './tenure.ts';

/** Through these a file tool would reach the harness's own environment, and its keys. */
const NOT_FILES = ['/proc', '/sys', '/dev'];

/** What a child's workspace takes from its parent's. */
export interface Surroundings {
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

export type OpenWorkspace = Workspace & { forChildren: Surroundings; close(): Promise<void> };

export async function openWorkspace(
  site: Site,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  around: Surroundings,
  { name: run, isAlone, travels, diedAt, watchForDeath }: Tenure,
): Promise<OpenWorkspace> {
  const { folder: root, id } = header;
  const { scratch, outputs, folders } = writer;
  const isFull = settings.permission === 'full';
  const shown = [join(folders.run, 'outputs'), ...around.shown.filter((folder) => folder !== root)];
  const [annex, caches] = [join(folders.run, 'annex'), around.packages ?? join(folders.workspace, 'packages')];
  finishEarlierSweeps(folders.run, diedAt);
  const origins = originsOfRun(site, header, settings, around.parent);
  const box = boxOf(
    { run, root, data: site.home, tmp: join(folders.run, 'tmp'), caches, annex, scratch, readable: shown },
    settings,
    origins.length ? movedEnv(site.env, movesOf(origins), settings.verify as string | undefined) : site.env,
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
      ? gitGuardFor(box, { header, runFolder: folders.run, data: site.home, inherited: around.gitGuard })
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
  const { close: closeChannels, ...channels } = channelsIn(place, commands.start, withoutKeys(site.env));
  const sandbox = launcher && backend && sandboxOf(box, backend, settings);
  const snapshots = snapshotsOf(site, header, writer, settings, { mayWatch: true, travels });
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
    data: site.home,
    commands,
    isSandboxed: Boolean(launcher),
    origins,
    originContext: () => originContextOf(site, root, settings),
  });
  const endProcesses = async (): Promise<void> => (mayHaveProcesses ? commands.endProcesses() : launcher?.close());
  return {
    root,
    annex,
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
    converse: noted(channels.converse),
    serve: noted(channels.serve),
    openCleanRoom: noted(gitGuard ? guardedCleanRooms(openCleanRoom, gitGuard) : openCleanRoom),
    endCommands: async () => void (mayHaveProcesses && (await commands.endCommands())),
    endProcesses,
    hasProcesses: commands.hasProcesses,
    refusal: box.gate.refusal,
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
  { env }: Site,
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
