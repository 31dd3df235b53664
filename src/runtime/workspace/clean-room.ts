// Opens clean rooms. A clean room is a second sandbox for one check, on the workspace itself or on a throwaway view of it.
//
// A throwaway view stands at the workspace's own path where the system allows it, since editable installs, links and
// build caches hold absolute paths. The view is the first of these that works: an overlay, which costs nothing to make;
// a copy that is mounted over the workspace; a copy at another path, with the paths in its files rewritten.

import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { CleanRoom, CleanRoomOptions, Command, Mount, Workspace } from '../../core/workspace.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { isInside } from '../../util/paths.ts';
import { formatBytes } from '../../util/text.ts';
import { type CopiedFile, copyTree } from '../../workspace/files/copy.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import {
  identityMapping,
  type PathMapping,
  remapPath,
  remapPathsInCommand,
} from '../../workspace/files/path-mapping.ts';
import { relocateCopiedFiles } from '../../workspace/files/relocate.ts';
import { movesOf, type OriginContext, originsOfWorktree, type WorkspaceOrigin } from '../../workspace/git/origin.ts';
import { withWorktreeAsCheckout } from '../../workspace/git/stand-in.ts';
import type { CommandRunner } from '../../workspace/process/commands.ts';
import { createDirectLauncher } from '../../workspace/process/direct.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { relocateEnv } from '../../workspace/process/relocate-env.ts';
import { createMountNamespaceBackend } from '../../workspace/sandbox/mount-namespace.ts';
import { findGitCommonDir } from '../../workspace/sandbox/mounts.ts';
import type { PathSubstitute, SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { createSandboxLauncher } from '../../workspace/sandbox/supervisor.ts';
import { createBackend } from './sandbox.ts';

const MAX_COPY_BYTES = 10e9;

interface RoomContext {
  spec: SandboxSpec;
  settings: RunSettings;
  /** Views are made in this directory. After a crash, the next process that drives the run empties it. */
  scratch: string;
  /** Longrein's data directory, which is never copied. */
  data: string;
  commands: CommandRunner;
  isSandboxed: boolean;
  /** The directories that the workspace is a copy of. */
  origins: WorkspaceOrigin[];
  originContext(): OriginContext;
}

/** How a room sees the workspace. Without a `launcher`, the room's commands start like the run's other commands. */
interface RoomView extends Pick<CleanRoom, 'root' | 'writtenTo'> {
  launcher?: Launcher;
  /** How to rewrite the paths in the room's commands. */
  moves?: PathMapping[];
}

export function createCleanRoomOpener(workspace: RoomContext): Workspace['openCleanRoom'] {
  const { scratch, commands } = workspace;
  let roomCount = 0;

  return async ({ isThrowaway, worktree, showsOriginal }: CleanRoomOptions = {}) => {
    const name = `room-${++roomCount}`;
    const folder = join(scratch, name);
    const target = worktree ? inWorktree(workspace, worktree) : workspace;
    // The room shares the run's egress proxy, so that its refusals are reported. Closing the room must not close the
    // connections of the model's commands.
    const egressProxy = { ...target.spec.egressProxy, closeAll() {} };
    const spec: SandboxSpec = { ...target.spec, run: `${target.spec.run}-${name}`, egressProxy };
    try {
      removeFolder(folder);
      const context = withStandIns({ ...target, spec, origins: showsOriginal ? [] : target.origins }, folder);
      const view = isThrowaway ? await openThrowawayView(context, folder) : await openRealView(context);
      return createRoom(view, commands, folder);
    } catch (error) {
      removeFolder(folder);
      throw error;
    }
  };
}

function inWorktree(context: RoomContext, root: string): RoomContext {
  const { spec, settings } = context;
  const origins = originsOfWorktree({ root: spec.root, origins: context.origins }, root, context.originContext());
  const env = relocateEnv(spec.env, movesOf(origins), settings.verify);
  return { ...context, origins, spec: { ...spec, root, env } };
}

/** Makes the paths of the original checkouts show the workspace, for tools that have those paths built in. */
function withStandIns(context: RoomContext, folder: string): RoomContext {
  const { settings, origins, isSandboxed } = context;
  if (process.platform !== 'linux' || settings.sandbox === 'docker') return context;
  let { spec } = context;
  for (const [index, origin] of origins.entries())
    spec = withWorktreeAsCheckout(spec, origin, join(folder, `checkout-${index}`), isSandboxed);
  return { ...context, spec };
}

function createRoom(
  { root, writtenTo, launcher, moves = [] }: RoomView,
  commands: CommandRunner,
  folder: string,
): CleanRoom {
  const started: Command[] = [];
  return {
    root,
    writtenTo,
    async start(commandText, options) {
      const text = remapPathsInCommand(commandText, moves);
      const inRoom = { ...options, folder: remapPath(options.folder ?? root, moves) };
      const command = await (launcher ? commands.startWith(launcher, text, inRoom) : commands.start(text, inRoom));
      started.push(command);
      return command;
    },
    async close() {
      await Promise.all(started.map((command) => command.stop()));
      await launcher?.close();
      removeFolder(folder);
    },
  };
}

function startLauncher(
  { spec, settings, scratch, isSandboxed }: RoomContext,
  changes: Partial<SandboxSpec> = {},
): Promise<Launcher> {
  const changed = { ...spec, ...changes };
  return createSandboxLauncher(
    isSandboxed ? createBackend(changed, settings, [scratch]) : createMountNamespaceBackend(changed),
  );
}

async function openRealView(context: RoomContext): Promise<RoomView> {
  const { spec, isSandboxed, origins } = context;
  const view = { root: spec.root, writtenTo: spec.root, moves: movesOf(origins) };
  if (isSandboxed) return { ...view, launcher: await startLauncher(context) };
  if (!origins.length) return view;
  const withMounts = spec.substitutes?.length ? await startLauncher(context).catch(() => undefined) : undefined;
  return { ...view, launcher: withMounts ?? createDirectLauncher(spec.env) };
}

async function openThrowawayView(context: RoomContext, folder: string): Promise<RoomView> {
  const { spec, settings, isSandboxed } = context;
  const { root } = spec;
  const upper = join(folder, 'upper');
  const work = join(folder, 'work');
  const copy = join(folder, 'copy');
  const data = realpathSync(context.data);
  const isDocker = settings.sandbox === 'docker';
  const holdsData = isInside(root, data);

  const tryMountOverRoot = (view: Pick<PathSubstitute, 'source' | 'overlay'>): Promise<Launcher | undefined> => {
    // The view would cover the data directory, which holds the commands' scripts and pipes. A sandbox mounts those itself.
    const dataItself: PathSubstitute[] = holdsData && !isSandboxed ? [{ path: data, source: data, access: 'rw' }] : [];
    const substitutes = [...(spec.substitutes ?? []), { path: root, access: 'rw' as const, ...view }, ...dataItself];
    return startLauncher(context, { mounts: throwawayMounts(spec, data), substitutes }).catch(() => undefined);
  };

  // The layers of an overlay may not lie within each other.
  if (process.platform === 'linux' && !isDocker && !holdsData) {
    for (const each of [upper, work]) mkdirSync(each, { recursive: true });
    const launcher = await tryMountOverRoot({ source: root, overlay: { upper, work } });
    if (launcher) return { root, writtenTo: upper, launcher, moves: movesOf(context.origins) };
  }

  const copied = await copyWorkspace(spec, copy, data, isSandboxed);
  const launcher = process.platform === 'linux' || isDocker ? await tryMountOverRoot({ source: copy }) : undefined;
  if (launcher) return { root, writtenTo: copy, launcher, moves: movesOf(context.origins) };

  const moves = movesToCopy(copy, root, data, context.origins);
  relocateCopiedFiles(copied, moves);
  const env = relocateEnv(spec.env, moves, settings.verify);
  const mounts: Mount[] = [
    ...throwawayMounts(spec, data).map((mount): Mount => (mount.path === root ? { path: root, access: 'ro' } : mount)),
    { path: copy, access: 'rw' },
  ];
  const copyLauncher = isSandboxed
    ? await startLauncher(context, { root: copy, mounts, env })
    : createDirectLauncher(env);
  return { root: copy, writtenTo: copy, launcher: copyLauncher, moves };
}

/** Paths into the workspace, and into the directories that it is a copy of, all move to `copy`. */
function movesToCopy(copy: string, root: string, data: string, origins: WorkspaceOrigin[]): PathMapping[] {
  const moves = [{ from: root, to: copy }, identityMapping(data)];
  return [...moves, ...movesOf(origins).map(({ from, to }) => ({ from, to: remapPath(to, moves) }))];
}

/** Files that the sandbox hides are left out, since no mount would hide them at the copy's path. */
function copyWorkspace(
  { root, mounts }: SandboxSpec,
  copy: string,
  data: string,
  isSandboxed: boolean,
): Promise<CopiedFile[]> {
  const hidden = isSandboxed ? mounts.flatMap(({ path, access }) => (access === 'hidden' ? path : [])) : [];
  const leftOut = new Set([data, ...hidden]);
  let bytes = 0;
  return copyTree(root, copy, {
    skips(path, stats) {
      bytes += stats.size;
      if (bytes > MAX_COPY_BYTES)
        throw new Error(`the workspace holds more than ${formatBytes(MAX_COPY_BYTES)}, too much to copy`);
      return leftOut.has(path);
    },
  });
}

/**
 * Keeps a throwaway view from changing real files: mounts inside the workspace are dropped, and git's directory outside it
 * becomes read-only.
 */
function throwawayMounts({ root, mounts }: SandboxSpec, data: string): Mount[] {
  const git = findGitCommonDir(root);
  return mounts.flatMap((mount): Mount[] => {
    const isInNestedData = isInside(root, data) && isInside(data, mount.path);
    if (mount.access === 'hidden' || mount.path === root || isInNestedData) return [mount];
    if (isInside(root, mount.path)) return [];
    return [git && isInside(git, mount.path) ? { ...mount, access: 'ro' } : mount];
  });
}
