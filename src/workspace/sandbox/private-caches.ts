// Prepares a private directory to replace a user's cache that cannot be overlaid, seeded with symlinks into that cache.
//
// Linking every file would take seconds. So an installed release gets a single link, and of a package store only the
// packages in the project's lock file are linked.
import { lstatSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { entriesOf, statOf } from '../../util/paths.ts';
import type { ToolCache } from './cache-folders.ts';
import { accessAt, findCheckoutRoot } from './mounts.ts';
import { mayUseNetwork, type SandboxSpec } from './spec.ts';
import { readGoProxy, readTextOrEmpty } from './user-settings.ts';

/** After this many entries of one tool's cache, each remaining directory gets a single link, and so is read-only. */
const MAX_ENTRIES_PER_TOOL = 100;
const MAX_LOCK_FILE_BYTES = 20e6;

/** Matches the directory of an installed release, such as `chromium-1194`, `9.15.0` or `shop-Ab3d-py3.12`. */
const RELEASE_FOLDER = /\d\.\d|-\d{3}/;
/**
 * Entries that a tool writes to, and that are therefore not linked: locks, logs, databases and the buckets of a
 * content-addressed store.
 */
const MUTABLE_ENTRY = /(?:^|[._-])(?:lock|lck|tmp|log)s?$|\.(?:db|sqlite3?)(?:-\w+)?$|^[\da-f]{1,2}$/i;
/** Caches that work only if every part is writable, so nothing is linked into them. */
const UNSEEDED_CACHE = /^(?:uv|pip|go-build|s?ccache|yarn|pnpm|bun|deno|bazel|gocache)(?:_\w+)?$/i;
/** Without network access, these tools work best with the user's own cache, even though it is read-only. */
const READABLE_OFFLINE = ['cargo', 'go', 'gomodcache', 'maven', 'maven-wrapper'];

/**
 * Returns a function that links a path of the private cache to the same path in the user's. Commands can write to the
 * private cache, so a symlink among the parent directories is never followed.
 */
function createLinker({ caches }: SandboxSpec, { name, folder }: ToolCache): (path: string) => void {
  const realFolders = new Set([caches]);
  function ensureRealFolder(path: string): boolean {
    if (realFolders.has(path)) return true;
    if (!ensureRealFolder(dirname(path))) return false;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isDirectory()) return false;
    if (!stats) mkdirSync(path);
    realFolders.add(path);
    return true;
  }
  return (path) => {
    const link = join(caches, name, path);
    const target = join(folder, path);
    try {
      if (!lstatSync(link, { throwIfNoEntry: false }) && statOf(target) && ensureRealFolder(dirname(link)))
        symlinkSync(target, link);
    } catch {} // Another sandbox linked it first, or a command made the directory read-only. The link is optional.
  };
}

/**
 * The files and releases under `top`, breadth first. Their parents become real directories, so tools can add entries.
 */
function entriesToLink(folder: string, top: string): string[] {
  const paths: string[] = [];
  const queue = [top];
  let seen = 0;
  for (const path of queue) {
    if (seen >= MAX_ENTRIES_PER_TOOL) {
      paths.push(path);
      continue;
    }
    const entries = entriesOf(join(folder, path)).filter(({ name }) => !MUTABLE_ENTRY.test(name));
    for (const entry of entries.slice(0, 10 * MAX_ENTRIES_PER_TOOL)) {
      const child = join(path, entry.name);
      if (entry.isDirectory() && !RELEASE_FOLDER.test(entry.name)) queue.push(child);
      else paths.push(child);
    }
    seen += entries.length;
  }
  return paths;
}

const readLockFile = ({ root }: SandboxSpec, name: string): string =>
  readTextOrEmpty(join(root, name), MAX_LOCK_FILE_BYTES) ||
  readTextOrEmpty(join(findCheckoutRoot(root), name), MAX_LOCK_FILE_BYTES);

const npmPackagePaths = (spec: SandboxSpec): string[] =>
  [...readLockFile(spec, 'package-lock.json').matchAll(/"integrity": ?"(sha\d+)-([\w+/=]+)/g)].map(
    ([, kind, digest]) => {
      const hex = Buffer.from(digest ?? '', 'base64').toString('hex');
      return `_cacache/content-v2/${kind}/${hex.slice(0, 2)}/${hex.slice(2, 4)}/${hex.slice(4)}`;
    },
  );

/** Where Cargo's registry index keeps a crate. */
function crateIndexPath(name: string): string {
  if (name.length <= 2) return `${name.length}/${name}`;
  if (name.length === 3) return `3/${name[0]}/${name}`;
  return `${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`;
}

function cratePaths(spec: SandboxSpec, folder: string): string[] {
  const locked = [...readLockFile(spec, 'Cargo.lock').matchAll(/^name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource/gm)];
  return entriesOf(join(folder, 'registry/cache')).flatMap(({ name: registry }) =>
    locked.flatMap(([, name = '', version]) => [
      `registry/index/${registry}/config.json`,
      `registry/index/${registry}/.cache/${crateIndexPath(name.toLowerCase())}`,
      `registry/cache/${registry}/${name}-${version}.crate`,
    ]),
  );
}

/**
 * The Gradle and Maven wrappers create a lock file in wrapper/dists/RELEASE/HASH, so the links are made inside that
 * directory.
 */
function wrapperReleasePaths(folder: string): string[] {
  const childrenOf = (path: string): string[] =>
    entriesOf(join(folder, path))
      .filter(({ name }) => !name.endsWith('.lck'))
      .map(({ name }) => join(path, name));
  const releases = childrenOf('wrapper/dists');
  const hashFolders = releases.flatMap(childrenOf);
  return hashFolders.flatMap(childrenOf);
}

function pathsToLink(spec: SandboxSpec, { name, folder }: ToolCache): string[] {
  switch (name) {
    case 'xdg':
    case 'state':
      return entriesOf(folder).flatMap((tool) =>
        UNSEEDED_CACHE.test(tool.name) || tool.isFile() ? [] : entriesToLink(folder, tool.name),
      );
    case 'npm':
      return npmPackagePaths(spec);
    case 'cargo':
      return ['config', 'config.toml', 'credentials.toml', ...cratePaths(spec, folder)];
    case 'gradle':
      return ['init.d', 'init.gradle', 'init.gradle.kts', ...wrapperReleasePaths(folder)];
    case 'maven-wrapper':
      return wrapperReleasePaths(folder);
    case 'go':
    case 'gomodcache':
    case 'cargo_target_dir':
      return [];
    default:
      return UNSEEDED_CACHE.test(name) ? [] : entriesToLink(folder, '');
  }
}

/** Go and Gradle can use the user's cache as a read-only fallback. These variables tell them to. */
function fallbackCacheVariables(spec: SandboxSpec, { name, folder }: ToolCache): Record<string, string> {
  const modules = join(spec.env.GOMODCACHE ?? join(folder, 'pkg/mod'), 'cache/download');
  if ((name === 'go' || name === 'gomodcache') && statOf(modules))
    return { GOPROXY: `${pathToFileURL(modules)},${readGoProxy(spec)}` };
  if (name === 'gradle' && statOf(join(folder, 'caches/modules-2')))
    return { GRADLE_RO_DEP_CACHE: join(folder, 'caches') };
  return {};
}

/** Returns the cache directory that the tool should use, and the variables that point it there. */
export function preparePrivateCache(
  spec: SandboxSpec,
  cache: ToolCache,
): { folder: string; env: Record<string, string> } {
  const { name, folder, variable } = cache;
  const isVisible = statOf(folder) && accessAt(spec.mounts, folder) !== 'hidden';
  if (isVisible && !mayUseNetwork(spec) && READABLE_OFFLINE.includes(name)) return { folder, env: {} };
  const privateFolder = join(spec.caches, name);
  if (!variable) return { folder: privateFolder, env: {} };
  if (isVisible) pathsToLink(spec, cache).forEach(createLinker(spec, cache));
  return {
    folder: privateFolder,
    env: { [variable]: privateFolder, ...(isVisible && fallbackCacheVariables(spec, cache)) },
  };
}
