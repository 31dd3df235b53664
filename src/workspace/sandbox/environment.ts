// Builds the environment of a bubblewrap or Seatbelt sandbox: its variables, and the substitutes for the user's caches
// and settings files.

import { delimiter, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, realPathOf, statOf } from '../../util/paths.ts';
import { UNATTENDED_ENV } from '../process/launcher.ts';
import type { ToolCache } from './cache-folders.ts';
import { gitOverrideVariables } from './git-settings.ts';
import { accessAt } from './mounts.ts';
import { preparePrivateCache } from './private-caches.ts';
import type { MountedOverlays, PathSubstitute, SandboxSpec } from './spec.ts';
import { writeToolSettings } from './tool-settings.ts';

interface EnvironmentOptions {
  proxyPort: number;
  caches: ToolCache[];
  overlays?: MountedOverlays['all'];
  /** The directories of the sandbox's PATH, if they differ from the user's. */
  path?: string[];
}

export function buildSandboxEnvironment(
  spec: SandboxSpec,
  { proxyPort, caches, overlays = [], path = (spec.env.PATH ?? '').split(delimiter) }: EnvironmentOptions,
): { env: Workspace['env']; substitutes: PathSubstitute[] } {
  const isOverlaid = (candidate: string): boolean => {
    const real = realPathOf(candidate);
    return overlays.some(({ folder }) => isInside(folder, real)) && accessAt(spec.mounts, real) === 'ro';
  };
  // A cache directory that is on the PATH is not overlaid itself, but its subdirectories are.
  const isWritable = (candidate: string): boolean =>
    isOverlaid(candidate) ||
    accessAt(spec.mounts, realPathOf(candidate)) === 'rw' ||
    (path.includes(candidate) && overlays.some(({ folder }) => isInside(realPathOf(candidate), folder)));
  const cacheLocations = new Map(
    caches.map((cache) => [
      cache.name,
      isWritable(cache.folder)
        ? { folder: cache.folder, env: npmCacheVariables(cache) }
        : preparePrivateCache(spec, cache),
    ]),
  );
  const tools = writeToolSettings({
    spec,
    proxyPort,
    cacheFolder: (name) => cacheLocations.get(name)?.folder ?? spec.caches,
  });

  // A command must not replace a program that the check runs. So the directories on the PATH stay read-only, and
  // programs that commands install go to a private directory at the end of the PATH.
  const overlaidPathFolders = path.filter((folder) => isAbsolute(folder) && isOverlaid(folder));
  const installFolder = join(spec.caches, 'bin');
  const env = {
    ...spec.env,
    ...UNATTENDED_ENV,
    ...Object.assign({}, ...[...cacheLocations.values()].map((location) => location.env)),
    ...tools.env,
    PATH: [...path.filter((folder) => !overlaidPathFolders.includes(folder) || statOf(folder)), installFolder].join(
      delimiter,
    ),
    ...(overlaidPathFolders.length > 0 && { CARGO_INSTALL_ROOT: spec.caches, GOBIN: installFolder }),
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
  return {
    env: { ...env, ...gitOverrideVariables(spec, env) },
    substitutes: [
      ...overlays.map(({ folder, merged }): PathSubstitute => ({ path: folder, source: merged, access: 'rw' })),
      ...overlaidPathFolders
        .filter((folder) => statOf(folder))
        .map(realPathOf)
        .map((folder): PathSubstitute => ({ path: folder, source: folder, access: 'ro' })),
      ...tools.substitutes,
    ],
  };
}

/** npm is told its cache explicitly, because the user may have set it in ~/.npmrc, which is hidden in the sandbox. */
const npmCacheVariables = ({ name, folder }: ToolCache): Record<string, string> =>
  name === 'npm' ? { npm_config_cache: folder } : {};
