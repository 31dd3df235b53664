// The memory files that one project can read and write. No path leads to another project's entries.
//
//   memory/user/  memory/projects/ID/   the entries
//   memory/proposed/                    entries for the user's scope that wait for consent
//   memory/history/                     earlier versions

import { mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Workspace } from '../core/workspace.ts';
import { listNames, readText, writeFileAtomic } from '../formats/user-files.ts';
import { tryLock } from '../journal/lock.ts';
import { StorageError, UsageError } from '../util/errors.ts';
import { isInside, statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import { type MemoryEntry, type MemoryScope, readEntry } from './entry.ts';
import { resolveProjectId } from './project-id.ts';

const LOCK_TIMEOUT_MS = 20_000;
const MAX_VERSIONS = 20;

export interface MemoryLocation {
  /** The data directory that holds `memory/`. */
  home: string;
  /**
   * Set only in a trial, whose `home` is its own and has one project: the user's data directory, where models are kept.
   */
  downloads?: string;
  /** The workspace's root. */
  folder: string;
  env: Workspace['env'];
  /** The directory of the team scope, relative to the workspace's root. */
  shared?: string;
  /** Masks the secrets in a text. */
  mask(text: string): string;
}

/** A `path` is an entry's path, SCOPE/…/NAME.md. `proposed` may stand in place of the scope. */
export interface MemoryStore extends MemoryLocation {
  /** The directory of each scope that this project has. */
  roots(): Map<MemoryScope, string>;
  /** The absolute path of an entry's file. Throws if `path` leads out of its scope. */
  fileOf(path: string): string;
  read(path: string): Promise<MemoryEntry>;
  has(path: string): boolean;
  readText(path: string): string | undefined;
  /** Runs `work` under a lock across processes. Every change is made inside it, so that concurrent runs lose none. */
  withLock<T>(work: () => Promise<T>): Promise<T>;
  /**
   * Writes an entry, or deletes it if `text` is undefined. By default the old version is kept, except of a proposal.
   */
  write(path: string, text: string | undefined, options?: { keepsHistory: boolean }): void;
  /** The directory of an entry's earlier versions. */
  historyDirectory(path: string): string;
}

/**
 * Lists Markdown files and subdirectories. Links are skipped, since one in the team's directory could lead anywhere.
 */
export function listMemoryDirectory(folder: string): { files: string[]; folders: string[] } {
  const entries = statOf(folder)?.isDirectory()
    ? readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'))
    : [];
  return {
    files: entries.filter((entry) => entry.isFile() && /\.md$/i.test(entry.name)).map(({ name }) => name),
    folders: entries.filter((entry) => entry.isDirectory()).map(({ name }) => name),
  };
}

/** Like `realpathSync`, for a path whose last parts may not exist yet. */
const resolveLinks = (path: string): string =>
  statOf(path) ? realpathSync(path) : join(resolveLinks(dirname(path)), relative(dirname(path), path));

/** Adds a numbered version to a history directory, and deletes the oldest ones beyond the limit. */
function addVersion(history: string, text: string): void {
  const versions = listNames(history);
  const number = Number.parseInt(versions.at(-1) ?? '0', 10) + 1;
  writeFileAtomic(join(history, `${String(number).padStart(6, '0')}.md`), text);
  for (const name of versions.slice(0, 1 - MAX_VERSIONS)) rmSync(join(history, name));
}

export function openStore(location: MemoryLocation): MemoryStore {
  const { home, folder, env, shared } = location;
  const memoryDirectory = join(home, 'memory');
  const projects = join(memoryDirectory, 'projects');
  const lookUpProjectId = (mayCreate: boolean): string | undefined =>
    location.downloads ? 'trial' : resolveProjectId(projects, folder, env, mayCreate);
  let id = lookUpProjectId(false);
  let projectsSeen = listNames(projects).length;

  function roots(): Map<MemoryScope, string> {
    // Another process may have created this project's directory in the meantime.
    if (!id && listNames(projects).length !== projectsSeen) {
      id = lookUpProjectId(false);
      projectsSeen = listNames(projects).length;
    }
    const team = shared ? resolveLinks(resolve(folder, shared)) : undefined;
    if (team && (!isInside(folder, team) || team === folder || /\/\.git(?:\/|$)/.test(team)))
      throw new UsageError(`--shared-memory ${shared} must be a folder within the workspace.`);
    const directories = new Map<MemoryScope, string>();
    if (id) directories.set('project', resolveLinks(join(projects, id)));
    directories.set('user', resolveLinks(join(memoryDirectory, 'user')));
    if (team) directories.set('team', team);
    return directories;
  }

  function fileOf(path: string): string {
    const [scope = '', ...rest] = path.split('/');
    const root = scope === 'proposed' ? resolveLinks(join(memoryDirectory, scope)) : roots().get(scope as MemoryScope);
    if (root) {
      const file = join(root, ...rest);
      const isNormalized = relative(root, file) === rest.join('/');
      if (/\.md$/i.test(file) && isNormalized && isInside(root, file) && resolveLinks(file) === file) return file;
    }
    throw new UsageError(
      `There is no entry ${clip(path, 200)}. A path is as a search gives it, such as project/build/tests/port.md.`,
    );
  }

  const has = (path: string): boolean => statOf(fileOf(path)) !== undefined;
  const textAt = (path: string): string | undefined => (has(path) ? readText(fileOf(path)) : undefined);
  const historyOf = (path: string): string =>
    join(memoryDirectory, 'history', digestOf(`${path.startsWith('user/') ? '' : id} ${path}`));

  return {
    ...location,
    roots,
    fileOf,
    has,
    readText: textAt,
    historyDirectory: historyOf,

    async read(path) {
      if (!has(path)) throw new UsageError(`There is no entry ${clip(path, 200)}.`);
      return readEntry(fileOf(path), path);
    },

    async withLock(work) {
      mkdirSync(join(home, 'locks'), { recursive: true, mode: 0o700 });
      const deadline = performance.now() + LOCK_TIMEOUT_MS;
      const lockFile = join(home, 'locks', 'memory');
      let unlock = tryLock(lockFile, 0);
      while (!unlock) {
        if (performance.now() > deadline)
          throw new StorageError('Another process has held the memory for 20 s. Try again.');
        await sleep(5 + Math.random() * 20);
        unlock = tryLock(lockFile, 0);
      }
      try {
        id = lookUpProjectId(true);
        return await work();
      } finally {
        unlock();
      }
    },

    write(path, text, options) {
      const keepsHistory = options?.keepsHistory ?? !path.startsWith('proposed/');
      const oldText = keepsHistory ? textAt(path) : undefined;
      if (oldText !== undefined) addVersion(historyOf(path), oldText);
      if (text === undefined) rmSync(fileOf(path), { force: true });
      else writeFileAtomic(fileOf(path), text, path.startsWith('team/') ? 0o644 : 0o600);
    },
  };
}
