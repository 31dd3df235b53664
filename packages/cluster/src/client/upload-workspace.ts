// Uploading a new run's files to the cluster: the workspace without its ignored files, and the recent history of its
// repository.

import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, relative } from 'node:path';
import type { NewEvent } from '../../../../src/core/events.ts';
import type { Engine } from '../../../../src/engine.ts';
import type { AppContext, RunPlan } from '../../../../src/runtime/contracts.ts';
import { configDirectory } from '../../../../src/settings/folders.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import { formatList } from '../../../../src/util/text.ts';
import { credentialPaths } from '../../../../src/workspace/sandbox/mounts.ts';
import { restoreEntries } from '../../../../src/workspace/snapshots/restore.ts';
import type { Cluster } from '../cluster.ts';
import { MAX_FILE_BYTES } from '../sync/scan.ts';
import { git, tryGit } from './git.ts';

const HISTORY_DEPTH = 50;

/**
 * What `pullResult` must know about the upload. It is stored as a file in the tree's directory, so its keys must stay.
 */
export interface UploadManifest {
  /** The user's directory that `work/NAME` is a copy of. */
  top?: string;
  /** The commit that was checked out there. */
  base?: string;
  /** Tracked files that were not uploaded. */
  unsent: string[];
  /** Files that the driver is to create, such as a report. Maps the path in the tree's directory to the user's path. */
  results: Record<string, string>;
}
export const UPLOAD_MANIFEST_PATH = 'carried/departure.json';

export interface UploadedWorkspace {
  folder: string;
  events: NewEvent[];
  notices: string[];
  leftOut: string[];
}

export async function uploadWorkspace(
  cluster: Cluster,
  app: AppContext,
  { id, driver, input }: RunPlan,
): Promise<UploadedWorkspace> {
  const usesWorkspace = driver.locksFolder !== false || input?.needsRepository === true;
  const treePaths = cluster.pathsOf(id);
  const isTracked = !(await tryGit(app, app.folder, 'check-ignore', '.'));
  const repository = isTracked ? await tryGit(app, app.folder, 'rev-parse', '--show-toplevel') : '';
  const top = repository || app.folder;
  const work = join('work', basename(top) || 'root');
  const copy = join(treePaths.folder, work);
  mkdirSync(copy, { recursive: true, mode: 0o700 });
  const { files: secrets } = cluster.config.secrets;
  const ignored = usesWorkspace
    ? await copyFiles(cluster.host, app, top, copy, secrets, join(cluster.home, `${id}.db`))
    : [];
  const { base, unsent = [] } = repository && usesWorkspace ? await copyHistory(app, top, copy) : {};
  const leftOut = [...new Set([...ignored, ...unsent])];

  // The driver's files outside the workspace, each with its path in the tree's directory.
  const carried = new Map(input?.carries?.map((path, index) => [path, join('carried', String(index), basename(path))]));
  for (const [path, pathInTree] of carried) {
    if (statOf(path))
      cpSync(path, join(treePaths.folder, pathInTree), {
        recursive: true,
        verbatimSymlinks: true,
        filter: (each) => basename(each) !== '.git' && !secrets.includes(each),
      });
  }
  const results: UploadManifest['results'] = {};
  for (const [path, pathInTree] of carried) if (!statOf(path)) results[pathInTree] = path;
  cluster.host.writeFileAtomic(
    join(treePaths.folder, UPLOAD_MANIFEST_PATH),
    JSON.stringify({ top: usesWorkspace ? top : undefined, base, unsent, results } satisfies UploadManifest),
  );

  const { postgres } = cluster;
  await postgres.query('INSERT INTO trees VALUES ($1) ON CONFLICT DO NOTHING', id);
  await cluster
    .replicaOf(id)
    .push({ roots: ['work', 'carried'], includesIgnored: true, check: async () => {}, commit: postgres.transaction });

  const toStoredPath = (_: string, value: unknown): unknown =>
    typeof value === 'string' && carried.has(value) ? join(treePaths.storedFolder, carried.get(value) ?? '') : value;
  return {
    folder: join(treePaths.storedFolder, work, usesWorkspace ? relative(top, app.folder) : ''),
    events: JSON.parse(JSON.stringify(input?.events ?? [], toStoredPath)),
    notices: leftOut.length ? [`These are ignored or very large, and stay here: ${formatList(leftOut, 8)}`] : [],
    leftOut: leftOut.slice(0, 50).map((path) => join(work, path)),
  };
}

/**
 * Copies by way of a snapshot, so that the same ignore rules and size limit apply. Returns the paths that were left
 * out.
 */
async function copyFiles(
  { openDatabase, openSnapshots }: Engine,
  { env, home }: AppContext,
  root: string,
  copy: string,
  secrets: string[],
  databaseFile: string,
): Promise<string[]> {
  const database = openDatabase(databaseFile);
  const privatePaths = [...secrets, home, configDirectory(env), ...credentialPaths(env.HOME ?? homedir())].filter(
    (path) => !isInside(path, root),
  );
  const globalIgnoreFile = join(configDirectory(env), '../git/ignore');
  const options = { run: 'copy', root, env, database, maxFileBytes: MAX_FILE_BYTES, quota: Infinity, globalIgnoreFile };
  const snapshots = openSnapshots({ ...options, mayWatch: false, skips: (path) => privatePaths.includes(path) });
  try {
    await snapshots.take({ step: 0, by: 'run' });
    const failed = restoreEntries(copy, snapshots.treeAt(0), snapshots.content);
    return [...snapshots.ignoredAtStart(), ...failed];
  } finally {
    await snapshots.close();
    database.close();
    rmSync(databaseFile, { force: true });
  }
}

/**
 * Copies into a new repository, so that no remote, credential or hook is uploaded. The user's name and email are, for
 * commits.
 */
async function copyHistory(app: AppContext, top: string, copy: string): Promise<Partial<UploadManifest>> {
  const branch = (await tryGit(app, top, 'symbolic-ref', '--short', 'HEAD')) || 'main';
  await git(app, copy, 'init', '--quiet', '--template=', `--initial-branch=${branch}`);
  for (const key of ['user.name', 'user.email']) {
    const value = await tryGit(app, top, 'config', key);
    if (value) await git(app, copy, 'config', '--', key, value);
  }
  const base = await tryGit(app, top, 'rev-parse', '--verify', 'HEAD');
  if (!base) return {};
  await git(
    app,
    copy,
    '-c',
    'fetch.unpackLimit=1',
    'fetch',
    '--quiet',
    '--no-tags',
    '--update-shallow',
    `--depth=${HISTORY_DEPTH}`,
    top,
    'HEAD',
  );
  await git(app, copy, 'reset', '--quiet', 'FETCH_HEAD');
  rmSync(join(copy, '.git/FETCH_HEAD'));
  const absent = (await git(app, copy, 'ls-files', '-z', '--deleted')).split('\0');
  const unsent = absent.filter((path) => path && statOf(join(top, path)));
  // Otherwise the model's next commit would delete them.
  for (let at = 0; at < unsent.length; at += 500)
    await git(app, copy, 'update-index', '--skip-worktree', '--', ...unsent.slice(at, at + 500));
  return { base, unsent };
}
