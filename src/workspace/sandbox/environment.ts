// Builds the environment of a bubblewrap or Seatbelt sandbox: its variables, and the substitutes for the user's caches
// and settings files.
import { delimiter, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, realPathOf, statOf } from '../../util/paths.ts';
import { UNATTENDED } from '../process/launcher.ts';
import type { Cache } from './cache-folders.ts';
import { gitSettings } from './git-settings.ts';
import { accessIn } from './mounts.ts';
import { standInFor } from './private-caches.ts';
import type { MountedOverlays, SandboxSpec, Substitute } from './spec.ts';
import { toolSettings } from './tool-settings.ts';

interface Parts {
  proxyPort: number;
  caches: Cache[];
  overlays?: MountedOverlays['all'];
  /** The directories of the sandbox's PATH, if they differ from the user's. */
  path?: string[];
}

export function environmentOf(
  spec: SandboxSpec,
  { proxyPort, caches, overlays = [], path = (spec.env.PATH ?? '').split(delimiter) }: Parts,
): { env: Workspace['env']; substitutes: Substitute[] } {
  const isOverlaid = (given: string): boolean => {
    const real = realPathOf(given);
    return overlays.some(({ folder }) => isInside(folder, real)) && accessIn(spec.mounts, real) === 'ro';
  };
  // A cache directory that is on the PATH is not overlaid itself, but its subdirectories are.
  const isWritable = (given: string): boolean =>
    isOverlaid(given) ||
    accessIn(spec.mounts, realPathOf(given)) === 'rw' ||
    (path.includes(given) && overlays.some(({ folder }) => isInside(realPathOf(given), folder)));
  const places = new Map(
    caches.map((cache) => [
      cache.name,
      isWritable(cache.folder) ? { folder: cache.folder, env: npmCacheOf(cache) } : standInFor(spec, cache),
    ]),
  );
  const tools = toolSettings({ spec, proxyPort, cacheFolder: (name) => places.get(name)?.folder ?? spec.caches });

  // A command must not replace a program that the check runs. So the directories on the PATH stay read-only, and
  // programs that commands install go to a private directory at the end of the PATH.
  const programs = path.filter((folder) => isAbsolute(folder) && isOverlaid(folder));
  const installed = join(spec.caches, 'bin');
  const env = {
    ...spec.env,
    ...UNATTENDED,
    ...Object.assign({}, ...[...places.values()].map((place) => place.env)),
    ...tools.env,
    PATH: [...path.filter((folder) => !programs.includes(folder) || statOf(folder)), installed].join(delimiter),
    ...(programs.length > 0 && { CARGO_INSTALL_ROOT: spec.caches, GOBIN: installed }),
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
  return {
    env: { ...env, ...gitSettings(spec, env) },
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

/** npm is told its cache explicitly, because the user may have set it in ~/.npmrc, which is hidden in the sandbox. */
const npmCacheOf = ({ name, folder }: Cache): Record<string, string> =>
  name === 'npm' ? { npm_config_cache: folder } : {};
