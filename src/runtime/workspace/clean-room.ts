// Clean rooms: a second sandbox for each check, on the workspace itself or on a view of it that is thrown away.
//
// A throwaway view stands at the workspace's own path where the system allows it, since editable installs, links and
// build caches hold absolute paths. It is the first of these that can be had: an overlay, which costs nothing to make;
// a copy that is mounted over the workspace; a copy at its own path, with the paths in it rewritten.
import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { CleanRoom, CleanRoomOptions, Command, Mount, Workspace } from '../../core/workspace.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { isInside } from '../../util/paths.ts';
import { size } from '../../util/text.ts';
import { type Copied, copyTree } from '../../workspace/files/copy.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { type Move, movePath, movePathsInCommand, staying } from '../../workspace/files/moves.ts';
import { relocate } from '../../workspace/files/relocate.ts';
import { movesOf, type Origin, type OriginContext, originsOfWorktree } from '../../workspace/git/origin.ts';
import { withStandIn } from '../../workspace/git/stand-in.ts';
import type { Commands } from '../../workspace/process/commands.ts';
import { directLauncher } from '../../workspace/process/direct.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { movedEnv } from '../../workspace/process/moved-env.ts';
import { mountNamespace } from '../../workspace/sandbox/mount-namespace.ts';
import { repositoryOf } from '../../workspace/sandbox/mounts.ts';
import type { SandboxSpec, Substitute } from '../../workspace/sandbox/spec.ts';
import { sandboxLauncher } from '../../workspace/sandbox/supervisor.ts';
import { backendOf } from './sandbox.ts';

const MAX_COPY_BYTES = 10e9;

interface RoomParts {
  box: SandboxSpec;
  settings: RunSettings;
  /** Views are made in this folder, which the next process to drive the run empties. */
  scratch: string;
  /** Longrein's data folder, which is never copied. */
  data: string;
  commands: Commands;
  isSandboxed: boolean;
  /** The folders that the workspace is a copy of. */
  origins: Origin[];
  originContext(): OriginContext;
}

/** What a room is made of. Without a launcher of its own, its commands run as the run's others do. */
interface View extends Pick<CleanRoom, 'root' | 'writtenTo'> {
  launcher?: Launcher;
  /** For the paths in its commands. */
  moves?: Move[];
}

export function cleanRooms(workspace: RoomParts): Workspace['openCleanRoom'] {
  const { scratch, commands } = workspace;
  let opened = 0;

  return async ({ isThrowaway, worktree, showsOriginal }: CleanRoomOptions = {}) => {
    const name = `room-${++opened}`;
    const folder = join(scratch, name);
    const chosen = worktree ? inWorktree(workspace, worktree) : workspace;
    // The gate is shared, so that refusals are reported. Closing the room must not cut the model's connections.
    const box = { ...chosen.box, run: `${chosen.box.run}-${name}`, gate: { ...chosen.box.gate, closeAll() {} } };
    try {
      removeFolder(folder);
      const parts = withStandIns({ ...chosen, box, origins: showsOriginal ? [] : chosen.origins }, folder);
      return roomOf(await (isThrowaway ? throwawayView(parts, folder) : realView(parts)), commands, folder);
    } catch (error) {
      removeFolder(folder);
      throw error;
    }
  };
}

function inWorktree(parts: RoomParts, root: string): RoomParts {
  const { box, settings } = parts;
  const origins = originsOfWorktree({ root: box.root, origins: parts.origins }, root, parts.originContext());
  const env = movedEnv(box.env, movesOf(origins), settings.verify as string | undefined);
  return { ...parts, origins, box: { ...box, root, env } };
}

function withStandIns(parts: RoomParts, folder: string): RoomParts {
  const { settings, origins, isSandboxed } = parts;
  if (process.platform !== 'linux' || settings.sandbox === 'docker') return parts;
  const box = origins.reduce(
    (all, origin, index) => withStandIn(all, origin, join(folder, `checkout-${index}`), isSandboxed),
    parts.box,
  );
  return { ...parts, box };
}

function roomOf({ root, writtenTo, launcher, moves = [] }: View, commands: Commands, folder: string): CleanRoom {
  const started: Command[] = [];
  return {
    root,
    writtenTo,
    async start(given, options) {
      const text = movePathsInCommand(given, moves);
      const inRoom = { ...options, folder: movePath(options.folder ?? root, moves) };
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

function launcherFor(
  { box, settings, scratch, isSandboxed }: RoomParts,
  changes: Partial<SandboxSpec> = {},
): Promise<Launcher> {
  const changed = { ...box, ...changes };
  return sandboxLauncher(isSandboxed ? backendOf(changed, settings, [scratch]) : mountNamespace(changed));
}

async function realView(options: RoomParts): Promise<View> {
  const { box, isSandboxed, origins } = options;
  const view = { root: box.root, writtenTo: box.root, moves: movesOf(origins) };
  if (isSandboxed) return { ...view, launcher: await launcherFor(options) };
  if (!origins.length) return view;
  const withMounts = box.substitutes?.length ? await launcherFor(options).catch(() => undefined) : undefined;
  return { ...view, launcher: withMounts ?? directLauncher(box.env) };
}

async function throwawayView(options: RoomParts, folder: string): Promise<View> {
  const { box, settings, isSandboxed } = options;
  const { root } = box;
  const [upper, work, copy] = [join(folder, 'upper'), join(folder, 'work'), join(folder, 'copy')];
  const data = realpathSync(options.data);
  const isDocker = settings.sandbox === 'docker';
  const holdsData = isInside(root, data);

  const mountedOverRoot = (view: Pick<Substitute, 'source' | 'overlay'>): Promise<Launcher | undefined> => {
    // With no sandbox nothing else mounts the data folder, in which the commands' scripts and pipes are.
    const dataItself: Substitute[] = holdsData && !isSandboxed ? [{ path: data, source: data, access: 'rw' }] : [];
    const substitutes = [...(box.substitutes ?? []), { path: root, access: 'rw' as const, ...view }, ...dataItself];
    return launcherFor(options, { mounts: throwawayMounts(box, data), substitutes }).catch(() => undefined);
  };

  // The layers of an overlay may not lie within each other.
  if (process.platform === 'linux' && !isDocker && !holdsData) {
    for (const each of [upper, work]) mkdirSync(each, { recursive: true });
    const launcher = await mountedOverRoot({ source: root, overlay: { upper, work } });
    if (launcher) return { root, writtenTo: upper, launcher, moves: movesOf(options.origins) };
  }

  const copied = await copyWorkspace(box, copy, data, isSandboxed);
  const launcher = process.platform === 'linux' || isDocker ? await mountedOverRoot({ source: copy }) : undefined;
  if (launcher) return { root, writtenTo: copy, launcher, moves: movesOf(options.origins) };

  const moves = movesTo(copy, root, data, options.origins);
  relocate(copied, moves);
  const env = movedEnv(box.env, moves, settings.verify as string | undefined);
  const mounts: Mount[] = [
    ...throwawayMounts(box, data).map((mount): Mount => (mount.path === root ? { path: root, access: 'ro' } : mount)),
    { path: copy, access: 'rw' },
  ];
  const beside = isSandboxed ? await launcherFor(options, { root: copy, mounts, env }) : directLauncher(env);
  return { root: copy, writtenTo: copy, launcher: beside, moves };
}

/** From the workspace to its copy, and from the folders that the workspace is a copy of too. */
function movesTo(copy: string, root: string, data: string, origins: Origin[]): Move[] {
  const moves = [{ from: root, to: copy }, staying(data)];
  return [...moves, ...movesOf(origins).map(({ from, to }) => ({ from, to: movePath(to, moves) }))];
}

/** What the sandbox hides is left out, since the copy may be read at its own path. */
function copyWorkspace(
  { root, mounts }: SandboxSpec,
  copy: string,
  data: string,
  isSandboxed: boolean,
): Promise<Copied[]> {
  const hidden = isSandboxed ? mounts.flatMap(({ path, access }) => (access === 'hidden' ? path : [])) : [];
  const leftOut = new Set([data, ...hidden]);
  let bytes = 0;
  return copyTree(root, copy, {
    skips(path, stats) {
      bytes += stats.size;
      if (bytes > MAX_COPY_BYTES)
        throw new Error(`the workspace holds more than ${size(MAX_COPY_BYTES)}, too much to copy`);
      return leftOut.has(path);
    },
  });
}

/** What is mounted within the workspace would lead back to the real files, and so would git's folder outside it. */
function throwawayMounts({ root, mounts }: SandboxSpec, data: string): Mount[] {
  const git = repositoryOf(root);
  return mounts.flatMap((mount): Mount[] => {
    const isInNestedData = isInside(root, data) && isInside(data, mount.path);
    if (mount.access === 'hidden' || mount.path === root || isInNestedData) return [mount];
    if (isInside(root, mount.path)) return [];
    return [git && isInside(git, mount.path) ? { ...mount, access: 'ro' } : mount];
  });
}
