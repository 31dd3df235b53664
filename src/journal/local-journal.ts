// The journal as a directory on this machine:
//
//   runs/ID/run.json     the header. The journal has a copy, from which a damaged one is made again.
//   runs/ID/journal.db   events, inbox, checkpoint and fencing number
//   runs/ID/reached      the number of the last event that was synced
//   runs/ID/outputs/     what is too large for an event
//   runs/ID/lease        locked by the process that drives the run
//   runs/ID/annex/       worktrees for its children
//   runs/ID/children/    the same again for each run below it, however deep
//   folders/HASH/        a workspace's snapshots, indexes and package caches
//   locks/HASH           locked by the run that writes to a workspace

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { depthOf, rootOf } from '../core/children.ts';
import { DamageError, isOutOfSpace, withStorageErrors } from '../core/damage.ts';
import type { Database, Journal, LeaseOptions, RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import { drivenElsewhere } from '../core/journal.ts';
import { listNames } from '../formats/user-files.ts';
import { BusyError } from '../util/errors.ts';
import { bytesFreedBy, removeFolder } from '../workspace/files/folders.ts';
import { followMove, parseHeader, recordedFolderOf, serializeHeader } from './header.ts';
import { folderHash, type LocalRunFiles, openLocalRunFiles, runFolderOf, SNAPSHOTS_FILE } from './local-run-files.ts';
import { isLocked, tryLock } from './lock.ts';
import { openRunDatabase, openRunDatabaseToRead, type RunDatabase } from './run-database.ts';
import { openSnapshotDatabase } from './snapshot-database.ts';

const PRIVATE_FOLDER = { recursive: true, mode: 0o700 };
/**
 * The files that Longrein itself puts in a sandbox's /tmp. Only these are cleared: the model's files stay for a resume.
 */
const OWN_TMP_FILE = /^\.(?:longrein-.*|h\d+-errors)$/;
/** This file is in the scratch directory of a run that works without its folder's lease. */
const SESSION_MARKER = '.session-';
const SHARING_MARKER = '.shares-folder';

export function createLocalJournal(home: string, mask?: (text: string) => string): Journal {
  const runs = join(home, 'runs');
  const runPath = (id: string, ...names: string[]): string => join(runs, runFolderOf(id), ...names);

  /** The header in `run.json`, or undefined if that file is missing or damaged. */
  const readHeaderFile = (id: string): RunHeader | undefined =>
    orUndefined(() => parseHeader(readFileSync(runPath(id, 'run.json'), 'utf8'), id));

  function readHeaderCopy(id: string): RunHeader | undefined {
    const database = openRunDatabaseToRead(runPath(id, 'journal.db'));
    try {
      return parseHeader(database.header(), id);
    } finally {
      database.close();
    }
  }

  const hasBegun = (id: string): boolean => ['run.json', 'reached'].some((name) => existsSync(runPath(id, name)));

  function find(id: string): RunHeader | undefined {
    if (!/^[\w-]+$/.test(id) || !hasBegun(id)) return undefined;
    // A run without a readable header is still listed, with an empty `folder`. Opening it then reports the damage.
    return followMove(readHeaderFile(id) ?? orUndefined(() => readHeaderCopy(id)) ?? { id, folder: '', createdAt: 0 });
  }

  function openDatabaseOf({ id, folder }: RunHeader, open: (path: string) => RunDatabase): RunDatabase {
    const database = withStorageErrors(runPath(id, 'journal.db'), () => open(runPath(id, 'journal.db')));
    if (folder) return database;
    database.close();
    throw new DamageError('its run.json cannot be read');
  }

  function list(): RunHeader[] {
    const ids = existsSync(runs) ? readdirSync(runs) : [];
    return ids.flatMap((id) => find(id) ?? []).sort((a, b) => b.createdAt - a.createdAt);
  }

  function createReader(header: RunHeader, database: RunDatabase, isWriter = false): RunReader & LocalRunFiles {
    const { events, checkpoint, inbox, post } = database;
    const local = openLocalRunFiles(home, header, mask, isWriter);
    function closeAll(): void {
      local.closeAll();
      database.close();
    }
    const isLive = async (): Promise<boolean> => isLocked(runPath(header.id, 'lease'));
    return { ...local, events, checkpoint, inbox, post, closeAll, isLive, close: async () => closeAll() };
  }

  const liveRunsIn = (folder: string): RunHeader[] =>
    list().filter((run) => run.folder === folder && !run.isGuest && isLocked(runPath(run.id, 'lease')));

  function lockFolder({ id, folder }: RunHeader): () => void {
    mkdirSync(join(home, 'locks'), PRIVATE_FOLDER);
    const unlock = tryLock(join(home, 'locks', folderHash(folder)));
    if (unlock) return unlock;
    const holder = liveRunsIn(folder).find((run) => !existsSync(runPath(run.id, 'scratch', SHARING_MARKER)));
    if (holder?.id === id) throw drivenElsewhere(id);
    const hint = holder ? `Wait for it, stop it with "longrein cancel ${holder.id}",` : 'Wait for it,';
    throw new BusyError(`Another run is working in ${folder}. ${hint} or work in a copy of the folder.`);
  }

  function openWriter(header: RunHeader, mayBeNew: boolean, session?: string, options: LeaseOptions = {}): RunWriter {
    const { id } = header;
    const scratch = runPath(id, 'scratch');
    /** They run in reverse order, when the writer closes or fails to open. */
    const cleanups: (() => void)[] = [];
    const needsFolder = !depthOf(id) && !header.isGuest;
    let isSharing = needsFolder && options.sharesFolder;
    if (needsFolder && !isSharing) cleanups.push(lockFolder(header));
    function release(): void {
      for (const cleanUp of cleanups.splice(0).reverse()) cleanUp();
    }
    try {
      mkdirSync(runPath(id, 'outputs'), PRIVATE_FOLDER);
      const unlock = tryLock(runPath(id, 'lease'));
      if (!unlock) throw drivenElsewhere(id);
      cleanups.push(unlock);
      const isNew = mayBeNew && !hasBegun(id);
      let hasAppended = false;
      let hasUnstoredEvents = false;
      // A new run that never stored an event leaves nothing behind.
      cleanups.push(() => {
        if (isNew && !hasBegun(id)) removeFolder(runPath(id));
      });
      const database = openDatabaseOf(header, (path) => openRunDatabase(path, isNew));
      const reader = createReader(header, database, true);
      // A session that keeps the scratch directory between turns leaves a marker file in it. Any other holder of the
      // lease empties the directory, and so removes the marker.
      const markerOf = (name: string): string => join(scratch, SESSION_MARKER + name);
      const hasKeptScratch = options.sparesSession
        ? listNames(scratch).some((name) => name.startsWith(SESSION_MARKER))
        : session !== undefined && existsSync(markerOf(session));
      let keepsScratch = hasKeptScratch;
      cleanups.push(reader.closeAll, () => {
        if (!keepsScratch) clearTemporary(id);
      });
      // A run whose last events could not be stored is treated like one that was killed. The time of the file `died`
      // tells a resume that the changes up to now are the run's own work.
      cleanups.push(() => {
        if (hasAppended && hasUnstoredEvents) orUndefined(() => writeFileSync(runPath(rootOf(id), 'died'), ''));
      });
      withStorageErrors(runPath(id, 'journal.db'), () => database.takeFence(serializeHeader(header)));
      if (!hasKeptScratch) clearTemporary(id);
      mkdirSync(scratch, PRIVATE_FOLDER);
      if (isSharing) writeFileSync(join(scratch, SHARING_MARKER), '');
      if (!isNew && !readHeaderFile(id)) writeHeaderFile(header);
      let hasHeaderFile = !isNew;

      return {
        ...reader,
        scratch: join(reader.folders.run, 'scratch'),
        hasKeptScratch,
        lockFolder() {
          if (!isSharing) return;
          cleanups.unshift(lockFolder(header));
          isSharing = false;
          rmSync(join(scratch, SHARING_MARKER), { force: true });
        },
        keepScratch(next) {
          keepsScratch = next !== undefined;
          if (next !== undefined) orUndefined(() => writeFileSync(markerOf(next), ''));
        },
        async append(events, durable) {
          hasUnstoredEvents = true;
          await database.append(events, durable);
          if (!hasHeaderFile) withStorageErrors(runPath(id), () => writeHeaderFile(header));
          hasHeaderFile = true;
          hasAppended = true;
          hasUnstoredEvents = false;
        },
        saveCheckpoint: database.saveCheckpoint,
        close: async () => release(),
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  function clearTemporary(id: string): void {
    const ours = listNames(runPath(id, 'tmp')).flatMap((name) => (OWN_TMP_FILE.test(name) ? join('tmp', name) : []));
    for (const name of ['scratch', ...ours]) removeFolder(runPath(id, name));
  }

  function writeHeaderFile(header: RunHeader): void {
    const temporary = runPath(header.id, 'scratch', 'run.json');
    // A child is found through its parent's journal, so its header need not outlast a power cut.
    writeFileSync(temporary, serializeHeader(header), { mode: 0o600, flush: !depthOf(header.id) });
    renameSync(temporary, runPath(header.id, 'run.json'));
  }

  const workspaceDataFolder = (folder: string): string => join(home, 'folders', folderHash(folder));

  /**
   * Removes the runs, and returns those that it removed. It skips a workspace with a live run, whose store is in use.
   */
  function remove(headers: RunHeader[], tidy: (store: Database, kept: string[]) => void): RunHeader[] {
    mkdirSync(join(home, 'locks'), PRIVATE_FOLDER);
    return [...new Set(headers.map(recordedFolderOf))].flatMap((folder) => {
      const gone = headers.filter((header) => recordedFolderOf(header) === folder);
      const unlock = tryLock(join(home, 'locks', folderHash(gone[0]?.folder ?? folder)));
      if (!unlock) return [];
      try {
        // A read-only run uses the store without holding the lock.
        if (liveRunsIn(gone[0]?.folder ?? folder).length) return [];
        for (const { id } of gone) removeFolder(runPath(id));
        const kept = list().flatMap((header) => (recordedFolderOf(header) === folder ? [header.id] : []));
        if (!kept.length) removeFolder(workspaceDataFolder(folder));
        else tidyStore(join(workspaceDataFolder(folder), SNAPSHOTS_FILE), (store) => tidy(store, kept));
        return gone;
      } finally {
        unlock();
      }
    });
  }

  /** The bytes that removing each run would free, with an equal share of its workspace's data. */
  function sizes(): Map<string, number> {
    const all = list();
    const folders = [...new Set(all.map(recordedFolderOf))];
    // The runs are newest first, because a file that several runs link to is freed only with the last of them.
    const bytes = bytesFreedBy([...all.map(({ id }) => runPath(id)), ...folders.map(workspaceDataFolder)]);
    const shares = new Map(
      folders.map((folder, index) => [
        folder,
        (bytes[all.length + index] ?? 0) / all.filter((run) => recordedFolderOf(run) === folder).length,
      ]),
    );
    return new Map(all.map((run, index) => [run.id, (bytes[index] ?? 0) + (shares.get(recordedFolderOf(run)) ?? 0)]));
  }

  return {
    remove: async (headers, tidy) => withStorageErrors(home, () => remove(headers, tidy)),
    sizes: async () => withStorageErrors(home, sizes),
    list: async () => withStorageErrors(runs, list),
    find: async (id) => withStorageErrors(runs, () => find(id)),
    create: async (header, options) => withStorageErrors(home, () => openWriter(header, true, undefined, options)),
    lease: async (header, session, options) =>
      withStorageErrors(runPath(header.id), () => openWriter(header, false, session, options)),
    open: async (header) =>
      withStorageErrors(runPath(header.id), () => createReader(header, openDatabaseOf(header, openRunDatabaseToRead))),
  };
}

function tidyStore(path: string, tidy: (store: Database) => void): void {
  rmSync(`${path}.damaged`, { force: true });
  const store = openSnapshotDatabase(path, true);
  try {
    tidy(store);
  } catch (error) {
    // Shrinking the store needs free space. The runs are removed all the same, and the next `gc` shrinks it.
    if (!isOutOfSpace(error)) throw error;
  } finally {
    store.close();
  }
}

function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
