// Sending a new run's files to the cluster: the workspace without what is ignored, and the recent history of its repository.

import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, relative } from 'node:path';
import type { NewEvent } from '../../../../src/core/events.ts';
import type { Engine } from '../../../../src/engine.ts';
import { writeWhole } from '../../../../src/formats/user-files.ts';
import type { AppContext, RunPlan } from '../../../../src/runtime/contracts.ts';
import { configOf } from '../../../../src/settings/folders.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import { listed } from '../../../../src/util/text.ts';
import { runProgram } from '../../../../src/workspace/process/run-program.ts';
import { credentialsIn } from '../../../../src/workspace/sandbox/mounts.ts';
import { putEntries } from '../../../../src/workspace/snapshots/put.ts';
import type { Cluster } from '../cluster.ts';
import { LARGEST_FILE } from '../sync/walk.ts';

const COMMITS = 50;

/** The first line of what git says, or nothing if it fails. */
export const askGit = (app: AppContext, cwd: string, ...args: string[]): Promise<string> =>
  git(app, cwd, ...args).catch(() => '');

export const git = ({ env }: Pick<AppContext, 'env'>, cwd: string, ...args: string[]): Promise<string> =>
  runProgram(['git', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', ...args], { cwd, env });

/** What is needed to bring the result home. It is a file in the tree's folder. */
export interface Departure {
  /** The folder that `work/NAME` is a copy of. */
  top?: string;
  /** The commit that it was at, and its tracked files that did not travel. */
  base?: string;
  unsent: string[];
  /** Each carried path that was not there yet, by its place in the tree's folder. */
  results: Record<string, string>;
}
export const DEPARTURE = 'carried/departure.json';

export interface Sent {
  folder: string;
  events: NewEvent[];
  notices: string[];
  leftOut: string[];
}

export async function send(cluster: Cluster, app: AppContext, { id, driver, input }: RunPlan): Promise<Sent> {
  const takesFolder = driver.locksFolder !== false;
  const places = cluster.placesOf(id);
  const isTracked = !(await askGit(app, app.folder, 'check-ignore', '.'));
  const repository = isTracked ? await askGit(app, app.folder, 'rev-parse', '--show-toplevel') : '';
  const top = repository || app.folder;
  const work = join('work', basename(top) || 'root');
  const copy = join(places.folder, work);
  mkdirSync(copy, { recursive: true, mode: 0o700 });
  const { files: secrets } = cluster.config.secrets;
  const ignored = takesFolder
    ? await copyFiles(cluster.host, app, top, copy, secrets, join(cluster.home, `${id}.db`))
    : [];
  const { base, unsent = [] } = repository && takesFolder ? await copyHistory(app, top, copy) : {};
  const leftOut = [...new Set([...ignored, ...unsent])];

  const carried = new Map(input?.carries?.map((path, index) => [path, join('carried', String(index), basename(path))]));
  for (const [path, place] of carried) {
    if (statOf(path))
      cpSync(path, join(places.folder, place), {
        recursive: true,
        verbatimSymlinks: true,
        filter: (each) => basename(each) !== '.git' && !secrets.includes(each),
      });
  }
  const results = Object.fromEntries([...carried].flatMap(([path, place]) => (statOf(path) ? [] : [[place, path]])));
  writeWhole(
    join(places.folder, DEPARTURE),
    JSON.stringify({ top: takesFolder ? top : undefined, base, unsent, results } satisfies Departure),
  );

  const { postgres } = cluster;
  await postgres.query('INSERT INTO trees VALUES ($1) ON CONFLICT DO NOTHING', id);
  await cluster
    .replicaOf(id)
    .push({ roots: ['work', 'carried'], isWhole: true, check: async () => {}, commit: postgres.transaction });

  const there = (_: string, value: unknown): unknown =>
    typeof value === 'string' && carried.has(value) ? join(places.name, carried.get(value) ?? '') : value;
  return {
    folder: join(places.name, work, takesFolder ? relative(top, app.folder) : ''),
    events: JSON.parse(JSON.stringify(input?.events ?? [], there)),
    notices: leftOut.length ? [`These are ignored or very large, and stay here: ${listed(leftOut, 8)}`] : [],
    leftOut: leftOut.slice(0, 50).map((path) => join(work, path)),
  };
}

/** By the rules of snapshots. Returns what they leave out. */
async function copyFiles(
  { openDatabase, openSnapshots }: Engine,
  { env, home }: AppContext,
  root: string,
  copy: string,
  secrets: string[],
  file: string,
): Promise<string[]> {
  const database = openDatabase(file);
  const ours = [...secrets, home, configOf(env), ...credentialsIn(env.HOME ?? homedir())].filter(
    (path) => !isInside(path, root),
  );
  const usersIgnoreFile = join(configOf(env), '../git/ignore');
  const options = { run: 'copy', root, env, database, largestFile: LARGEST_FILE, quota: Infinity, usersIgnoreFile };
  const snapshots = openSnapshots({ ...options, mayWatch: false, skips: (path) => ours.includes(path) });
  try {
    await snapshots.take({ step: 0, by: 'run' });
    const failed = putEntries(copy, snapshots.treeAt(0), snapshots.content);
    return [...snapshots.ignored(), ...failed];
  } finally {
    await snapshots.close();
    database.close();
    rmSync(file, { force: true });
  }
}

/** Into a new repository, so that no remote, credential or hook goes along. The user's name does, for commits. */
async function copyHistory(app: AppContext, top: string, copy: string): Promise<Partial<Departure>> {
  const branch = (await askGit(app, top, 'symbolic-ref', '--short', 'HEAD')) || 'main';
  await git(app, copy, 'init', '--quiet', '--template=', `--initial-branch=${branch}`);
  for (const key of ['user.name', 'user.email']) {
    const value = await askGit(app, top, 'config', key);
    if (value) await git(app, copy, 'config', '--', key, value);
  }
  const base = await askGit(app, top, 'rev-parse', '--verify', 'HEAD');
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
    `--depth=${COMMITS}`,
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
