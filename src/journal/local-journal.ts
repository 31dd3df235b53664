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
import { Damage, isOutOfSpace, storing } from '../core/damage.ts';
import type { Database, Journal, RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import { drivenElsewhere } from '../core/journal.ts';
import { namesIn } from '../formats/user-files.ts';
import { BusyError } from '../util/errors.ts';
import { bytesFreedBy, removeFolder } from '../workspace/files/folders.ts';
import { headerIn, textOfHeader } from './header.ts';
import { hashOf, type LocalParts, localParts, placeOf, SNAPSHOTS } from './local-parts.ts';
import { isLocked, lock } from './lock.ts';
import { openRunFile, openRunFileToRead, type RunFile } from './run-database.ts';
import { openSnapshotFile } from './snapshot-database.ts';

const PRIVATE = { recursive: true, mode: 0o700 };
/**
 * The files that Longrein itself puts in a sandbox's /tmp. Only these are cleared: the model's files stay for a resume.
 */
const OURS_IN_TMP = /^\.(?:longrein-.*|h\d+-errors)$/;

export function localJournal(home: string, mask?: (text: string) => string): Journal {
  const runs = join(home, 'runs');
  const at = (id: string, ...names: string[]): string => join(runs, placeOf(id), ...names);

  /** The header in `run.json`, or undefined if that file is missing or damaged. */
  const published = (id: string): RunHeader | undefined =>
    orNothing(() => headerIn(readFileSync(at(id, 'run.json'), 'utf8'), id));

  function copyOfHeader(id: string): RunHeader | undefined {
    const file = openRunFileToRead(at(id, 'journal.db'));
    try {
      return headerIn(file.header(), id);
    } finally {
      file.close();
    }
  }

  const hasBegun = (id: string): boolean => ['run.json', 'reached'].some((name) => existsSync(at(id, name)));

  function find(id: string): RunHeader | undefined {
    if (!/^[\w-]+$/.test(id) || !hasBegun(id)) return undefined;
    // A run without a readable header is still listed, with an empty `folder`. Opening it then reports the damage.
    return published(id) ?? orNothing(() => copyOfHeader(id)) ?? { id, folder: '', createdAt: 0 };
  }

  function fileOf({ id, folder }: RunHeader, open: (path: string) => RunFile): RunFile {
    const file = storing(at(id, 'journal.db'), () => open(at(id, 'journal.db')));
    if (folder) return file;
    file.close();
    throw new Damage('its run.json cannot be read');
  }

  function list(): RunHeader[] {
    const ids = existsSync(runs) ? readdirSync(runs) : [];
    return ids.flatMap((id) => find(id) ?? []).sort((a, b) => b.createdAt - a.createdAt);
  }

  function readerOf(header: RunHeader, file: RunFile, isWriter = false): RunReader & LocalParts {
    const { events, checkpoint, inbox, post } = file;
    const local = localParts(home, header, mask, isWriter);
    function closeAll(): void {
      local.closeAll();
      file.close();
    }
    const isLive = async (): Promise<boolean> => isLocked(at(header.id, 'lease'));
    return { ...local, events, checkpoint, inbox, post, closeAll, isLive, close: async () => closeAll() };
  }

  function lockFolder({ id, folder }: RunHeader): () => void {
    mkdirSync(join(home, 'locks'), PRIVATE);
    const unlock = lock(join(home, 'locks', hashOf(folder)));
    if (unlock) return unlock;
    const holder = list().find((run) => run.folder === folder && !run.isGuest && isLocked(at(run.id, 'lease')));
    if (holder?.id === id) throw drivenElsewhere(id);
    const wayOut = holder ? `Wait for it, stop it with "longrein cancel ${holder.id}",` : 'Wait for it,';
    throw new BusyError(`Another run is working in ${folder}. ${wayOut} or work in a copy of the folder.`);
  }

  function writerOf(header: RunHeader, mayBeNew: boolean, session?: string): RunWriter {
    const { id } = header;
    const scratch = at(id, 'scratch');
    /** They run in reverse order, when the writer closes or fails to open. */
    const held: (() => void)[] = [];
    if (!depthOf(id) && !header.isGuest) held.push(lockFolder(header));
    function release(): void {
      for (const cleanUp of held.splice(0).reverse()) cleanUp();
    }
    try {
      mkdirSync(at(id, 'outputs'), PRIVATE);
      const unlock = lock(at(id, 'lease'));
      if (!unlock) throw drivenElsewhere(id);
      held.push(unlock);
      const isNew = mayBeNew && !hasBegun(id);
      let hasAppended = false;
      let isBehind = false;
      // A new run that never stored an event leaves nothing behind.
      held.push(() => {
        if (isNew && !hasBegun(id)) removeFolder(at(id));
      });
      const file = fileOf(header, (path) => openRunFile(path, isNew));
      const reader = readerOf(header, file, true);
      // A session that keeps the scratch directory between turns leaves a marker file in it. Any other holder of the
      // lease empties the directory, and so removes the marker.
      const markOf = (name: string): string => join(scratch, `.session-${name}`);
      const hasKeptScratch = session !== undefined && existsSync(markOf(session));
      let keepsScratch = hasKeptScratch;
      held.push(reader.closeAll, () => {
        if (!keepsScratch) clearTemporary(id);
      });
      // A run whose last events could not be stored is treated like one that was killed. The time of the file `died`
      // tells a resume that the changes up to now are the run's own work.
      held.push(() => {
        if (hasAppended && isBehind) orNothing(() => writeFileSync(at(rootOf(id), 'died'), ''));
      });
      storing(at(id, 'journal.db'), () => file.takeFence(textOfHeader(header)));
      if (!hasKeptScratch) clearTemporary(id);
      mkdirSync(scratch, PRIVATE);
      if (!isNew && !published(id)) publish(header);
      let isPublished = !isNew;

      return {
        ...reader,
        scratch: join(reader.folders.run, 'scratch'),
        hasKeptScratch,
        keepScratch(next) {
          keepsScratch = next !== undefined;
          if (next !== undefined) orNothing(() => writeFileSync(markOf(next), ''));
        },
        async append(events, durable) {
          isBehind = true;
          await file.append(events, durable);
          if (!isPublished) storing(at(id), () => publish(header));
          isPublished = true;
          hasAppended = true;
          isBehind = false;
        },
        saveCheckpoint: file.saveCheckpoint,
        close: async () => release(),
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  function clearTemporary(id: string): void {
    const ours = namesIn(at(id, 'tmp')).flatMap((name) => (OURS_IN_TMP.test(name) ? join('tmp', name) : []));
    for (const name of ['scratch', ...ours]) removeFolder(at(id, name));
  }

  function publish(header: RunHeader): void {
    const draft = at(header.id, 'scratch', 'run.json');
    // A child is found through its parent's journal, so its header need not outlast a power cut.
    writeFileSync(draft, textOfHeader(header), { mode: 0o600, flush: !depthOf(header.id) });
    renameSync(draft, at(header.id, 'run.json'));
  }

  const sharedOf = (folder: string): string => join(home, 'folders', hashOf(folder));

  /**
   * Removes the runs, and returns those that it removed. It skips a workspace with a live run, whose store is in use.
   */
  function remove(headers: RunHeader[], tidy: (store: Database, kept: string[]) => void): RunHeader[] {
    mkdirSync(join(home, 'locks'), PRIVATE);
    return [...new Set(headers.map(({ folder }) => folder))].flatMap((folder) => {
      const unlock = lock(join(home, 'locks', hashOf(folder)));
      if (!unlock) return [];
      try {
        const gone = headers.filter((header) => header.folder === folder);
        for (const { id } of gone) removeFolder(at(id));
        const kept = list().flatMap((header) => (header.folder === folder ? [header.id] : []));
        if (!kept.length) removeFolder(sharedOf(folder));
        else tidyStore(join(sharedOf(folder), SNAPSHOTS), (store) => tidy(store, kept));
        return gone;
      } finally {
        unlock();
      }
    });
  }

  /** The bytes that removing each run would free, with an equal share of its workspace's data. */
  function sizes(): Map<string, number> {
    const all = list();
    const folders = [...new Set(all.map(({ folder }) => folder))];
    // The runs are newest first, because a file that several runs link to is freed only with the last of them.
    const bytes = bytesFreedBy([...all.map(({ id }) => at(id)), ...folders.map(sharedOf)]);
    const shares = new Map(
      folders.map((folder, index) => [
        folder,
        (bytes[all.length + index] ?? 0) / all.filter((run) => run.folder === folder).length,
      ]),
    );
    return new Map(all.map(({ id, folder }, index) => [id, (bytes[index] ?? 0) + (shares.get(folder) ?? 0)]));
  }

  return {
    remove: async (headers, tidy) => storing(home, () => remove(headers, tidy)),
    sizes: async () => storing(home, sizes),
    list: async () => storing(runs, list),
    find: async (id) => storing(runs, () => find(id)),
    create: async (header) => storing(home, () => writerOf(header, true)),
    lease: async (header, session) => storing(at(header.id), () => writerOf(header, false, session)),
    open: async (header) => storing(at(header.id), () => readerOf(header, fileOf(header, openRunFileToRead))),
  };
}

function tidyStore(path: string, tidy: (store: Database) => void): void {
  rmSync(`${path}.damaged`, { force: true });
  const store = openSnapshotFile(path, true);
  try {
    tidy(store);
  } catch (error) {
    // Shrinking the store needs free space. The runs are removed all the same, and the next `gc` shrinks it.
    if (!isOutOfSpace(error)) throw error;
  } finally {
    store.close();
  }
}

function orNothing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
