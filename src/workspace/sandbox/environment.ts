// The environment of a sandbox on this machine's own files: its variables, and what it shows in place of the user's caches and settings.
import { delimiter, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { UNATTENDED } from '../process/launcher.ts';
import { type Cache, realPathOf } from './cache-folders.ts';
import { gitSettings } from './git-settings.ts';
import { accessIn } from './mounts.ts';
import { standInFor } from './private-caches.ts';
import type { MountedOverlays, SandboxSpec, Substitute } from './spec.ts';
import { toolSettings } from './tool-settings.ts';

interface Parts {
  proxyPort: number;
  caches: Cache[];
  overlays?: MountedOverlays['all'];
  /** The folders of the PATH, where the sandbox needs others than the user's. */
  path?: string[];
}

export function environmentOf(
  box: SandboxSpec,
  { proxyPort, caches, overlays = [], path = (box.env.PATH ?? '').split(delimiter) }: Parts,
): { env: Workspace['env']; substitutes: Substitute[] } {
  const isOverlaid = (given: string): boolean => {
    const real = realPathOf(given);
    return overlays.some(({ folder }) => isInside(folder, real)) && accessIn(box.mounts, real) === 'ro';
  };
  // A folder that is on the PATH has overlays of its subfolders.
  const isWritable = (given: string): boolean =>
    isOverlaid(given) ||
    accessIn(box.mounts, realPathOf(given)) === 'rw' ||
    (path.includes(given) && overlays.some(({ folder }) => isInside(realPathOf(given), folder)));
  const places = new Map(
    caches.map((cache) => [
      cache.name,
      isWritable(cache.folder) ? { folder: cache.folder, env: npmCacheOf(cache) } : standInFor(box, cache),
    ]),
  );
  const tools = toolSettings({ box, proxyPort, cacheFolder: (name) => places.get(name)?.folder ?? box.caches });

  // A command must not replace a program that the check runs. So the folders on the PATH stay read-only, and what
  // commands install goes to one at its end.
  const programs = path.filter((folder) => isAbsolute(folder) && isOverlaid(folder));
  const installed = join(box.caches, 'bin');
  const env = {
    ...box.env,
    ...UNATTENDED,
    ...Object.assign({}, ...[...places.values()].map((place) => place.env)),
    ...tools.env,
    PATH: [...path.filter((folder) => !programs.includes(folder) || statOf(folder)), installed].join(delimiter),
    ...(programs.length > 0 && { CARGO_INSTALL_ROOT: box.caches, GOBIN: installed }),
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
  return {
    env: { ...env, ...gitSettings(box, env) },
    substitutes: [
      ...overlays.map(({ folder, merged }): Substitute => ({ path: folder, source: merged, access: 'rw' })),
      ...programs
        .filter((folder) => statOf(folder))
        .map(realPathOf)
        .map((folder): Substitute => ({ path: folder, source: folder, access: 'ro' })),
      ...tools.substitutes,
    ],
  };
}

/** The user may have named npm's cache in ~/.npmrc, which is hidden. */
const npmCacheOf = ({ name, folder }: Cache): Record<string, string> =>
  name === 'npm' ? { npm_config_cache: folder } : {};
