// Where a cache of the user's cannot be overlaid, a private folder stands in. It begins with links to what the user has.
//
// Linking every file would take seconds. So installed releases are linked whole, and of a store of packages only those
// that the project's lock file names.
import { lstatSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { statOf } from '../../util/paths.ts';
import { type Cache, entriesOf } from './cache-folders.ts';
import { accessIn, topOfRepository } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';
import { goProxyOf, textOf } from './user-settings.ts';

/** Past this many entries of one tool's cache, its folders are linked whole, and so are read-only. */
const MAX_ENTRIES_PER_TOOL = 100;
const MAX_LOCK_FILE_BYTES = 20e6;

/** A folder such as `chromium-1194`, `9.15.0` or `shop-Ab3d-py3.12`. */
const RELEASE = /\d\.\d|-\d{3}/;
/** What a tool would open for writing, or would add files to: locks, and the buckets of a store that goes by hash. */
const WRITTEN_TO = /(?:^|[._-])(?:lock|lck|tmp|log)s?$|\.(?:db|sqlite3?)(?:-\w+)?$|^[\da-f]{1,2}$/i;
/** Caches that are of no use unless every part can be written. */
const BEGINS_EMPTY = /^(?:uv|pip|go-build|s?ccache|yarn|pnpm|bun|deno|bazel|gocache)(?:_\w+)?$/i;
/** Where nothing can be downloaded, these tools do best with the user's own folder, although it is read-only. */
const READABLE_OFFLINE = ['cargo', 'go', 'gomodcache', 'maven', 'maven-wrapper'];

/** Links in the private caches, which commands can write to. So a link on the way there is never followed. */
function linker({ caches }: SandboxSpec, { name, folder }: Cache): (path: string) => void {
  const made = new Set([caches]);
  function makeFolder(path: string): boolean {
    if (made.has(path)) return true;
    if (!makeFolder(dirname(path))) return false;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) mkdirSync(path);
    return (!stats || stats.isDirectory()) && Boolean(made.add(path));
  }
  return (path) => {
    const [link, target] = [join(caches, name, path), join(folder, path)];
    try {
      if (!lstatSync(link, { throwIfNoEntry: false }) && statOf(target) && makeFolder(dirname(link)))
        symlinkSync(target, link);
    } catch {} // Another sandbox was quicker, or a command has locked the folder. The tool then does without.
  };
}

/** The files and releases under `top`, breadth first. The folders above them become real ones, which take new entries. */
function entriesToLink(folder: string, top: string): string[] {
  const [paths, waiting]: [string[], string[]] = [[], [top]];
  let seen = 0;
  for (const path of waiting) {
    if (seen >= MAX_ENTRIES_PER_TOOL) {
      paths.push(path);
      continue;
    }
    const entries = entriesOf(join(folder, path)).filter(({ name }) => !WRITTEN_TO.test(name));
    for (const entry of entries.slice(0, 10 * MAX_ENTRIES_PER_TOOL))
      (entry.isDirectory() && !RELEASE.test(entry.name) ? waiting : paths).push(join(path, entry.name));
    seen += entries.length;
  }
  return paths;
}

const lockFile = ({ root }: SandboxSpec, name: string): string =>
  textOf(join(root, name), MAX_LOCK_FILE_BYTES) || textOf(join(topOfRepository(root), name), MAX_LOCK_FILE_BYTES);

const npmPackages = (box: SandboxSpec): string[] =>
  [...lockFile(box, 'package-lock.json').matchAll(/"integrity": ?"(sha\d+)-([\w+/=]+)/g)].map(([, kind, digest]) => {
    const hex = Buffer.from(digest ?? '', 'base64').toString('hex');
    return `_cacache/content-v2/${kind}/${hex.slice(0, 2)}/${hex.slice(2, 4)}/${hex.slice(4)}`;
  });

function crates(box: SandboxSpec, folder: string): string[] {
  const locked = [...lockFile(box, 'Cargo.lock').matchAll(/^name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource/gm)];
  const placeInIndex = (name: string): string =>
    [`1/${name}`, `2/${name}`, `3/${name[0]}/${name}`][name.length - 1] ??
    `${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`;
  return entriesOf(join(folder, 'registry/cache')).flatMap(({ name: registry }) =>
    locked.flatMap(([, name = '', version]) => [
      `registry/index/${registry}/config.json`,
      `registry/index/${registry}/.cache/${placeInIndex(name.toLowerCase())}`,
      `registry/cache/${registry}/${name}-${version}.crate`,
    ]),
  );
}

/** A wrapper takes a lock beside the release that it has downloaded, at wrapper/dists/RELEASE/HASH. */
const wrapperReleases = (folder: string): string[] =>
  [1, 2, 3].reduce(
    (paths) =>
      paths.flatMap((path) =>
        entriesOf(join(folder, path)).flatMap(({ name }) => (name.endsWith('.lck') ? [] : join(path, name))),
      ),
    ['wrapper/dists'],
  );

function pathsToLink(box: SandboxSpec, { name, folder }: Cache): string[] {
  switch (name) {
    case 'xdg':
    case 'state':
      return entriesOf(folder).flatMap((tool) =>
        BEGINS_EMPTY.test(tool.name) || tool.isFile() ? [] : entriesToLink(folder, tool.name),
      );
    case 'npm':
      return npmPackages(box);
    case 'cargo':
      return ['config', 'config.toml', 'credentials.toml', ...crates(box, folder)];
    case 'gradle':
      return ['init.d', 'init.gradle', 'init.gradle.kts', ...wrapperReleases(folder)];
    case 'maven-wrapper':
      return wrapperReleases(folder);
    case 'go':
    case 'gomodcache':
    case 'cargo_target_dir':
      return [];
    default:
      return BEGINS_EMPTY.test(name) ? [] : entriesToLink(folder, '');
  }
}

/** Go and Gradle can read from a second cache themselves. */
function secondCaches(box: SandboxSpec, { name, folder }: Cache): Record<string, string> {
  const modules = join(box.env.GOMODCACHE ?? join(folder, 'pkg/mod'), 'cache/download');
  if ((name === 'go' || name === 'gomodcache') && statOf(modules))
    return { GOPROXY: `${pathToFileURL(modules)},${goProxyOf(box)}` };
  if (name === 'gradle' && statOf(join(folder, 'caches/modules-2')))
    return { GRADLE_RO_DEP_CACHE: join(folder, 'caches') };
  return {};
}

/** The folder that the tool is to use, and the variables that make it do so. */
export function standInFor(box: SandboxSpec, cache: Cache): { folder: string; env: Record<string, string> } {
  const { name, folder, variable } = cache;
  const isShown = statOf(folder) && accessIn(box.mounts, folder) !== 'hidden';
  if (isShown && !box.allowedHosts.length && READABLE_OFFLINE.includes(name)) return { folder, env: {} };
  const standIn = join(box.caches, name);
  if (!variable) return { folder: standIn, env: {} };
  if (isShown) pathsToLink(box, cache).forEach(linker(box, cache));
  return { folder: standIn, env: { [variable]: standIn, ...(isShown && secondCaches(box, cache)) } };
}
