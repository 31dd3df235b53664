// What every kind of sandbox is built from.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Mount, Workspace } from '../../core/workspace.ts';
import { findProgram, statOf } from '../paths.ts';
import { withTrustedPath } from '../project-environment.ts';
import type { Limits } from './keeper.ts';
import { accessIn } from './mounts.ts';
import type { Gate } from './proxy.ts';

/** Inside the sandbox, `path` shows the folder `source`. With `overlay`, writes go to its `upper` folder and leave `source` alone. */
export interface Substitute {
  path: string;
  source: string;
  access: 'rw' | 'ro';
  overlay?: { upper: string; work: string };
}

export interface Box {
  run: string;
  root: string;
  mounts: Mount[];
  /** Those that have a second name. */
  aliases: Required<Mount>[];
  /** They hold for commands alone, not for the file tools. Seatbelt has none, and Docker none with an overlay. */
  substitutes?: Substitute[];
  /** The private temporary folder, and the package caches, on this machine. */
  tmp: string;
  caches: string;
  env: Workspace['env'];
  allowedHosts: string[];
  gate: Gate;
  limits: Limits;
  /** How many processors it may use. */
  cpu?: number;
}

/** For the programs that make the sandbox: none may come from a folder that can be written inside it. */
export const trustedEnv = ({ env, mounts }: Box): Workspace['env'] =>
  withTrustedPath(env, (folder) => accessIn(mounts, statOf(folder) ? realpathSync(folder) : folder) === 'rw');

export function trustedProgram(name: string, box: Box, ifMissing = `${name} is not on the PATH. Install it`): string {
  const path = findProgram(name, trustedEnv(box));
  if (!path) throw new Error(ifMissing);
  return path;
}

/**
 * The home folder is read-only, so tools are pointed at caches of the sandbox's own. Where nothing can be downloaded,
 * Cargo and Go do better with what the user has already.
 */
export function cacheEnv({ caches, allowedHosts, env }: Box): Record<string, string> {
  const at = (name: string): string => join(caches, name);
  mkdirSync(caches, { recursive: true });
  // ~/.npmrc is hidden for its tokens, but also says which registry to use.
  const npmrc = join(env.HOME ?? '/', '.npmrc');
  const lines = statOf(npmrc)?.isFile() ? readFileSync(npmrc, 'utf8').split('\n') : [];
  const harmless = lines.filter((line) =>
    /^\s*(?:(?:@[\w-]+:)?registry|cafile|nodedir|audit|fund|omit-lock[\w-]*)\s*=[^@]*$/.test(line),
  );
  const settings = join(caches, '..', 'npmrc');
  writeFileSync(settings, harmless.join('\n'));
  return {
    XDG_CACHE_HOME: at('xdg'),
    XDG_STATE_HOME: at('state'),
    npm_config_cache: at('npm'),
    npm_config_userconfig: settings,
    npm_config_update_notifier: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    YARN_GLOBAL_FOLDER: at('yarn'),
    PNPM_HOME: at('pnpm'),
    BUN_INSTALL_CACHE_DIR: at('bun'),
    ...(allowedHosts.length > 0 && { CARGO_HOME: at('cargo'), GOPATH: at('go'), GRADLE_USER_HOME: at('gradle') }),
  };
}
