// Which folders of the user's are caches: tools find their downloads there, and must be able to write there.
import { type Dirent, readdirSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInside, statOf } from '../../util/paths.ts';
import { accessIn } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';
import { mavenSettings, npmSettings } from './user-settings.ts';

export interface Cache {
  /** Also the name of the private folder that stands in where the user's cannot be overlaid. */
  name: string;
  /** The user's folder. It may be missing. */
  folder: string;
  /** The variable that sends the tool to another folder. */
  variable?: string;
}

/** Caches that tools make when they need them. By name: the variable, and the folder in the home folder without it. */
const USUAL: Record<string, [string, string]> = {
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

/** These are overlaid where they exist, and get no stand-in. */
const OTHERS = `.local/share/uv .local/share/virtualenv .local/share/virtualenvs .local/share/hatch .pnpm-store .nuget
  .pub-cache .ivy2 .sbt .gem .bundle/cache .hex .composer/cache .ccache`.split(/\s+/);

/** A variable of such a name moves one tool's cache away from the usual ones. */
const CACHE_VARIABLE =
  /^(?:\w*CACHE(?:_?(?:DIR|HOME|FOLDER|PATH))?|COREPACK_HOME|DENO_DIR|CARGO_TARGET_DIR|NUGET_PACKAGES|PLAYWRIGHT_BROWSERS_PATH|POETRY_VIRTUALENVS_PATH)$/;

/** On macOS these tools ignore XDG_CACHE_HOME. By variable: the folder in ~/Library/Caches. */
const ON_MACOS = {
  GOCACHE: 'go-build',
  PIP_CACHE_DIR: 'pip',
  POETRY_CACHE_DIR: 'pypoetry',
  PLAYWRIGHT_BROWSERS_PATH: 'ms-playwright',
  YARN_CACHE_FOLDER: 'Yarn',
};

export function cachesOf(box: SandboxSpec): Cache[] {
  const { env, home } = box;
  const orInHome = (given: string | undefined, usual: string): string => {
    const folder = given?.split(delimiter)[0]?.replace(/^~(?=\/)/, home);
    return folder && isAbsolute(folder) ? join(folder, '.').replace(/(?<=.)\/$/, '') : join(home, usual);
  };
  const byVariable = (variable: string, usual = ''): Cache => ({
    name: variable.toLowerCase(),
    variable,
    folder: orInHome(env[variable], usual),
  });
  const named = [
    ...Object.entries(USUAL).map(([name, [variable, usual]]) => ({ ...byVariable(variable, usual), name })),
    { name: 'npm', variable: 'npm_config_cache', folder: orInHome(npmSettings(box).get('cache'), '.npm') },
    ...Object.entries(process.platform === 'darwin' ? ON_MACOS : {}).map(([variable, name]) =>
      byVariable(variable, `Library/Caches/${name}`),
    ),
  ];
  const moved = Object.keys(env).filter(
    (variable) =>
      CACHE_VARIABLE.test(variable) &&
      env[variable]?.startsWith('/') &&
      !statOf(env[variable])?.isFile() &&
      !named.some((cache) => cache.variable?.toUpperCase() === variable.toUpperCase()),
  );
  const pnpmStore = join(orInHome(env.PNPM_HOME, '.local/share/pnpm'), 'store');
  return [
    ...named,
    ...moved.map((variable) => byVariable(variable)),
    { name: 'maven', folder: orInHome(mavenSettings(box).repository, '.m2/repository') },
    { name: 'pnpm-store', folder: orInHome(npmSettings(box).get('store-dir') ?? pnpmStore, '') },
    ...OTHERS.map((name) => ({ name, folder: join(home, name) })),
  ];
}

/** The real path, also of something that is missing from a folder that exists. */
export function realPathOf(path: string): string {
  if (statOf(path)) return realpathSync.native(path);
  const parent = join(path, '..');
  return join(realPathOf(parent), path.slice(parent.length));
}

export const foldersOnPath = ({ env }: SandboxSpec): string[] =>
  (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));

/** The real folders to overlay. None is inside another. */
export function foldersToOverlay(box: SandboxSpec, caches: Cache[]): string[] {
  const onPath = foldersOnPath(box).map(realPathOf);
  const home = realPathOf(box.home);
  const isEligible = (folder: string): boolean =>
    Boolean(statOf(folder)?.isDirectory()) && accessIn(box.mounts, folder) === 'ro' && !isInside(folder, home);

  function partsOf({ name, folder: given }: Cache): string[] {
    if (!statOf(given)) return [];
    const folder = realPathOf(given);
    // Programs on the PATH stay read-only, and a link may lead to a cache that the user has moved to another disk.
    const hasPrograms = onPath.includes(folder);
    if (!hasPrograms && name !== 'xdg') return [folder];
    const children = entriesOf(folder).filter((entry) => (hasPrograms ? entry.isDirectory() : entry.isSymbolicLink()));
    return [...(hasPrograms ? [] : [folder]), ...children.map((entry) => realPathOf(join(folder, entry.name)))];
  }
  const all = [...new Set(caches.flatMap(partsOf))].filter(isEligible);
  return all.filter((folder) => !all.some((other) => other !== folder && isInside(other, folder)));
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return []; // It is missing, or may not be read.
  }
}
