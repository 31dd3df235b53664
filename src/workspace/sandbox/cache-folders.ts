// Finds the user's cache directories. Tools look for their downloads there, and must be able to write to them.

import type { Dirent } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { entriesOf, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { accessAt } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';
import { readMavenSettings, readNpmSettings } from './user-settings.ts';

export interface ToolCache {
  /** Also names the private directory that replaces the user's where that cannot be overlaid. */
  name: string;
  /** The user's cache directory, which may not exist. */
  folder: string;
  /** The environment variable that points the tool at another directory. */
  variable?: string;
}

/** Caches that tools create on demand. Each has its variable, and its default path relative to the home directory. */
const STANDARD_CACHES: Record<string, [string, string]> = {
  xdg: ['XDG_CACHE_HOME', '.cache'],
  state: ['XDG_STATE_HOME', '.local/state'],
  yarn: ['YARN_GLOBAL_FOLDER', '.yarn/berry'],
  pnpm: ['PNPM_HOME', '.local/share/pnpm'],
  bun: ['BUN_INSTALL_CACHE_DIR', '.bun/install/cache'],
  cargo: ['CARGO_HOME', '.cargo'],
  go: ['GOPATH', 'go'],
  gradle: ['GRADLE_USER_HOME', '.gradle'],
  'maven-wrapper': ['MAVEN_USER_HOME', '.m2'],
};

/** These caches are overlaid if they exist, and get no private replacement. */
const OVERLAY_ONLY_CACHES =
  `.local/share/uv .local/share/virtualenv .local/share/virtualenvs .local/share/hatch .pnpm-store .nuget
  .pub-cache .ivy2 .sbt .gem .bundle/cache .hex .composer/cache .ccache`.split(/\s+/);

/** Names of variables that move a single tool's cache out of the standard directories. */
const CACHE_VARIABLE =
  /^(?:\w*CACHE(?:_?(?:DIR|HOME|FOLDER|PATH))?|COREPACK_HOME|DENO_DIR|CARGO_TARGET_DIR|NUGET_PACKAGES|PLAYWRIGHT_BROWSERS_PATH|POETRY_VIRTUALENVS_PATH)$/;

/** On macOS these tools ignore XDG_CACHE_HOME. Maps each tool's variable to its directory in ~/Library/Caches. */
const MACOS_CACHES = {
  GOCACHE: 'go-build',
  PIP_CACHE_DIR: 'pip',
  POETRY_CACHE_DIR: 'pypoetry',
  PLAYWRIGHT_BROWSERS_PATH: 'ms-playwright',
  YARN_CACHE_FOLDER: 'Yarn',
};

export function findCaches(spec: SandboxSpec): ToolCache[] {
  const { env, home } = spec;
  const configuredOrDefault = (configured: string | undefined, defaultPath: string): string => {
    const folder = configured?.split(delimiter)[0]?.replace(/^~(?=\/)/, home);
    return folder && isAbsolute(folder) ? join(folder, '.').replace(/(?<=.)\/$/, '') : join(home, defaultPath);
  };
  const cacheFromVariable = (variable: string, defaultPath = ''): ToolCache => ({
    name: variable.toLowerCase(),
    variable,
    folder: configuredOrDefault(env[variable], defaultPath),
  });
  const known = [
    ...Object.entries(STANDARD_CACHES).map(([name, [variable, usual]]) => ({
      ...cacheFromVariable(variable, usual),
      name,
    })),
    {
      name: 'npm',
      variable: 'npm_config_cache',
      folder: configuredOrDefault(readNpmSettings(spec).get('cache'), '.npm'),
    },
    ...Object.entries(process.platform === 'darwin' ? MACOS_CACHES : {}).map(([variable, name]) =>
      cacheFromVariable(variable, `Library/Caches/${name}`),
    ),
  ];
  const relocated = Object.keys(env).filter(
    (variable) =>
      CACHE_VARIABLE.test(variable) &&
      env[variable]?.startsWith('/') &&
      !statOf(env[variable])?.isFile() &&
      !known.some((cache) => cache.variable?.toUpperCase() === variable.toUpperCase()),
  );
  const pnpmStore = join(configuredOrDefault(env.PNPM_HOME, '.local/share/pnpm'), 'store');
  return [
    ...known,
    ...relocated.map((variable) => cacheFromVariable(variable)),
    { name: 'maven', folder: configuredOrDefault(readMavenSettings(spec).repository, '.m2/repository') },
    { name: 'pnpm-store', folder: configuredOrDefault(readNpmSettings(spec).get('store-dir') ?? pnpmStore, '') },
    ...OVERLAY_ONLY_CACHES.map((name) => ({ name, folder: join(home, name) })),
  ];
}

export const foldersOnPath = ({ env }: SandboxSpec): string[] =>
  (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));

/** The real paths of the cache directories to overlay. None is inside another. */
export function foldersToOverlay(spec: SandboxSpec, caches: ToolCache[]): string[] {
  const onPath = foldersOnPath(spec).map(realPathOf);
  const home = realPathOf(spec.home);
  const isEligible = (folder: string): boolean =>
    Boolean(statOf(folder)?.isDirectory()) && accessAt(spec.mounts, folder) === 'ro' && !isInside(folder, home);

  function overlayCandidates({ name, folder: given }: ToolCache): string[] {
    if (!statOf(given)) return [];
    const folder = realPathOf(given);
    // A directory on the PATH must stay read-only, so only its subdirectories are overlaid. A symlink in ~/.cache may
    // point to a cache that the user has moved to another disk, which needs its own overlay.
    const realPathsOf = (entries: Dirent[]): string[] => entries.map((entry) => realPathOf(join(folder, entry.name)));
    if (onPath.includes(folder)) return realPathsOf(entriesOf(folder).filter((entry) => entry.isDirectory()));
    if (name === 'xdg') return [folder, ...realPathsOf(entriesOf(folder).filter((entry) => entry.isSymbolicLink()))];
    return [folder];
  }
  const all = [...new Set(caches.flatMap(overlayCandidates))].filter(isEligible);
  return all.filter((folder) => !all.some((other) => other !== folder && isInside(other, folder)));
}
