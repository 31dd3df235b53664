// The folders of memory that one project can reach, and changing files in them. No path leads to another project's.
//
//   memory/user/  memory/projects/ID/   the entries
//   memory/proposed/                    entries for the user's scope that wait for consent
//   memory/history/                     earlier versions
import { mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Workspace } from '../core/workspace.ts';
import { namesIn, readText, writeWhole } from '../formats/user-files.ts';
import { lock } from '../journal/lock.ts';
import { StorageError, UsageError } from '../util/errors.ts';
import { isInside, statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import { type Entry, readEntry, type Scope } from './entry.ts';
import { projectId } from './identity.ts';

const LOCK_MS = 20_000;
const MOST_VERSIONS = 20;

export interface Place {
  home: string;
  /** For a `home` that is a trial's own, and so has one project: the data folder, where models are kept. */
  downloads?: string;
  folder: string;
  env: Workspace['env'];
  /** The team's folder, from the workspace's root. */
  shared?: string;
  mask(text: string): string;
}

export interface Shelves extends Place {
  /** Each scope's folder, of those that there are. */
  roots(): Map<Scope, string>;
  /** `path` may also begin with `proposed`. Throws if it leads out of reach. */
  fileOf(path: string): string;
  read(path: string): Promise<Entry>;
  has(path: string): boolean;
  textAt(path: string): string | undefined;
  /** All changes are made within this, so that concurrent runs lose none. */
  locked<T>(work: () => Promise<T>): Promise<T>;
  /** The earlier version is kept. `undefined` deletes. */
  write(path: string, text: string | undefined, options?: { isVersion: boolean }): void;
  /** The folder of an entry's earlier versions. */
  historyOf(path: string): string;
}

/** Links are not followed: a repository's shared folder could hold one to anywhere. */
export function contentsOf(folder: string): { files: string[]; folders: string[] } {
  const entries = statOf(folder)?.isDirectory()
    ? readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'))
    : [];
  return {
    files: entries.filter((entry) => entry.isFile() && /\.md$/i.test(entry.name)).map(({ name }) => name),
    folders: entries.filter((entry) => entry.isDirectory()).map(({ name }) => name),
  };
}

const realOf = (path: string): string =>
  statOf(path) ? realpathSync(path) : join(realOf(dirname(path)), relative(dirname(path), path));

export function shelvesAt(place: Place): Shelves {
  const { home, folder, env, shared } = place;
  const top = join(home, 'memory');
  const projects = join(top, 'projects');
  const idNow = (mayCreate: boolean): string | undefined =>
    place.downloads ? 'trial' : projectId(projects, folder, env, mayCreate);
  let id = idNow(false);
  let projectsSeen = namesIn(projects).length;

  function roots(): Map<Scope, string> {
    if (!id && namesIn(projects).length !== projectsSeen) [id, projectsSeen] = [idNow(false), namesIn(projects).length];
    const team = shared && realOf(resolve(folder, shared));
    if (team && (!isInside(folder, team) || team === folder || /\/\.git(?:\/|$)/.test(team)))
      throw new UsageError(`--shared-memory ${shared} must be a folder within the workspace.`);
    const all: [Scope, string | undefined][] = [
      ['project', id && join(projects, id)],
      ['user', join(top, 'user')],
      ['team', team],
    ];
    return new Map(all.flatMap(([scope, root]) => (root ? [[scope, realOf(root)]] : [])));
  }

  function fileOf(path: string): string {
    const [scope = '', ...rest] = path.split('/');
    const root = scope === 'proposed' ? realOf(join(top, scope)) : roots().get(scope as Scope);
    const file = root && join(root, ...rest);
    if (
      !root ||
      !file ||
      !/\.md$/i.test(file) ||
      relative(root, file) !== rest.join('/') ||
      !isInside(root, file) ||
      realOf(file) !== file
    )
      throw new UsageError(
        `There is no entry ${clip(path, 200)}. A path is as a search gives it, such as project/build/tests/port.md.`,
      );
    return file;
  }

  const has = (path: string): boolean => statOf(fileOf(path)) !== undefined;
  const textAt = (path: string): string | undefined => (has(path) ? readText(fileOf(path)) : undefined);
  const historyOf = (path: string): string =>
    join(top, 'history', digestOf(`${path.startsWith('user/') ? '' : id} ${path}`));

  return {
    ...place,
    roots,
    fileOf,
    has,
    textAt,
    historyOf,

    async read(path) {
      if (!has(path)) throw new UsageError(`There is no entry ${clip(path, 200)}.`);
      return readEntry(fileOf(path), path);
    },

    async locked(work) {
      mkdirSync(join(home, 'locks'), { recursive: true, mode: 0o700 });
      const deadline = performance.now() + LOCK_MS;
      let unlock = lock(join(home, 'locks', 'memory'), 0);
      for (; !unlock; unlock = lock(join(home, 'locks', 'memory'), 0)) {
        if (performance.now() > deadline)
          throw new StorageError('Another process has held the memory for 20 s. Try again.');
        await sleep(5 + Math.random() * 20);
      }
      try {
        id = idNow(true);
        return await work();
      } finally {
        unlock();
      }
    },

    write(path, text, { isVersion } = { isVersion: !path.startsWith('proposed/') }) {
      const [old, history] = [isVersion ? textAt(path) : undefined, historyOf(path)];
      if (old !== undefined) {
        const versions = namesIn(history);
        writeWhole(
          join(history, `${String(Number.parseInt(versions.at(-1) ?? '0', 10) + 1).padStart(6, '0')}.md`),
          old,
        );
        for (const name of versions.slice(0, 1 - MOST_VERSIONS)) rmSync(join(history, name));
      }
      if (text === undefined) rmSync(fileOf(path), { force: true });
      else writeWhole(fileOf(path), text, path.startsWith('team/') ? 0o644 : 0o600);
    },
  };
}
