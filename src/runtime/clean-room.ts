// Clean rooms: a second sandbox for each check, on the workspace itself or on a view of it that is thrown away.
//
// A throwaway view stands at the workspace's own path where the system allows it, since editable installs, links and
// build caches hold absolute paths. An overlay costs nothing to make; without one the workspace is copied.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { CleanRoom, Command, Mount, Workspace } from '../core/workspace.ts';
import type { Commands } from '../workspace/commands.ts';
import { copyForCheck } from '../workspace/copy-for-check.ts';
import { removeFolder } from '../workspace/folders.ts';
import type { Launcher } from '../workspace/launcher.ts';
import { isInside } from '../workspace/paths.ts';
import type { Box, Substitute } from '../workspace/sandbox/box.ts';
import { sandboxLauncher } from '../workspace/sandbox/keeper.ts';
import { mountNamespace } from '../workspace/sandbox/mount-namespace.ts';
import { repositoryOf } from '../workspace/sandbox/mounts.ts';
import { backendOf } from './box.ts';
import type { RunSettings } from './settings.ts';

interface CleanRoomOptions {
  box: Box;
  settings: RunSettings;
  /** Views are made in this folder, which the next process to drive the run empties. */
  scratch: string;
  /** Longrein's data folder, which is never copied. */
  data: string;
  commands: Commands;
  isSandboxed: boolean;
}

export function cleanRooms(options: CleanRoomOptions): Workspace['openCleanRoom'] {
  const { box, settings, scratch, data, commands, isSandboxed } = options;
  const { root } = box;
  let opened = 0;

  function launcherFor(name: string, changes: Partial<Box>): Promise<Launcher> {
    // The gate is shared, so that refusals are reported. Closing the room must not cut the model's connections.
    const gate = { ...box.gate, closeAll() {} };
    const own = { ...box, run: `${box.run}-${name}`, gate, ...changes };
    return sandboxLauncher(isSandboxed ? backendOf(own, settings, [scratch]) : mountNamespace(own));
  }

  /** Without a launcher of its own, its commands run as the run's others do. */
  function roomWith(
    launcher: Launcher | undefined,
    { root, writtenTo }: Pick<CleanRoom, 'root' | 'writtenTo'>,
  ): CleanRoom {
    const started: Command[] = [];
    return {
      root,
      writtenTo,
      async start(text, given) {
        const inRoot = { folder: root, ...given };
        const command = await (launcher ? commands.startWith(launcher, text, inRoot) : commands.start(text, inRoot));
        started.push(command);
        return command;
      },
      async close() {
        await Promise.all(started.map((command) => command.stop()));
        await launcher?.close();
      },
    };
  }

  async function throwaway(name: string, folder: string): Promise<CleanRoom> {
    const [upper, work, copy] = [join(folder, 'upper'), join(folder, 'work'), join(folder, 'copy')];
    const mounts = throwawayMounts(box);
    const inPlaceOfRoot = (view: Pick<Substitute, 'source' | 'overlay'>): Promise<Launcher | undefined> =>
      launcherFor(name, {
        mounts,
        substitutes: [
          ...(box.substitutes ?? []).map((each) => follow(each, view)),
          { path: root, access: 'rw', ...view },
        ],
      }).catch(() => undefined);
    /** Another name of the workspace's files shows the copy too. */
    const follow = (each: Substitute, { source }: { source: string }): Substitute =>
      isInside(root, each.source) ? { ...each, source: source + each.source.slice(root.length), access: 'ro' } : each;

    const isDocker = settings.sandbox === 'docker';
    const hasSecondName = box.substitutes?.some(({ source }) => isInside(root, source));
    if (process.platform === 'linux' && !isDocker && !hasSecondName) {
      for (const each of [upper, work]) mkdirSync(each, { recursive: true });
      const launcher = await inPlaceOfRoot({ source: root, overlay: { upper, work } });
      if (launcher) return roomWith(launcher, { root, writtenTo: upper });
    }

    const relocate = await copyForCheck(root, copy, data);
    const launcher = process.platform === 'linux' || isDocker ? await inPlaceOfRoot({ source: copy }) : undefined;
    if (launcher) return roomWith(launcher, { root, writtenTo: copy });

    await relocate();
    const beside: Mount[] = [
      ...box.mounts.map((mount) =>
        mount.access === 'rw' && isInside(root, mount.path) ? { ...mount, access: 'ro' as const } : mount,
      ),
      { path: copy, access: 'rw' },
    ];
    return roomWith(isSandboxed ? await launcherFor(name, { mounts: beside }) : undefined, {
      root: copy,
      writtenTo: copy,
    });
  }

  return async ({ isThrowaway } = { isThrowaway: false }) => {
    const name = `room-${++opened}`;
    if (!isThrowaway) return roomWith(isSandboxed ? await launcherFor(name, {}) : undefined, { root, writtenTo: root });

    const folder = join(scratch, name);
    const room = await throwaway(name, folder).catch((error) => {
      removeFolder(folder);
      throw error;
    });
    return { ...room, close: () => room.close().finally(() => removeFolder(folder)) };
  };
}

/** What is mounted within the workspace would lead back to the real files, and so would git's folder outside it. */
function throwawayMounts({ root, mounts }: Box): Mount[] {
  const git = repositoryOf(root);
  return mounts.flatMap((mount): Mount[] => {
    if (mount.access === 'hidden' || mount.path === root) return [mount];
    if (isInside(root, mount.path)) return [];
    return [git && isInside(git, mount.path) ? { ...mount, access: 'ro' } : mount];
  });
}
