// The journal as a folder on this machine:
//
//   runs/ID/run.json     the header. A folder without one is a run that never began.
//   runs/ID/journal.db   events, inbox, checkpoint and fencing number
//   runs/ID/outputs/     what is too large for an event
//   runs/ID/lease        locked by the process that drives the run
//   caches/HASH/         indexes of a workspace; those of a run lie beside its journal
//   locks/HASH           locked by the run that writes to a workspace
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { BusyError } from '../core/errors.ts';
import type { Database, Journal, RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import { isObject, parseJson } from '../core/json.ts';
import { openCache } from './caches.ts';
import { isLocked, lock } from './lock.ts';
import { DEFAULT_QUOTA, fileOutputs } from './outputs.ts';
import { openRunFile, type RunFile, storing } from './run-file.ts';

const PRIVATE = { recursive: true, mode: 0o700 };

export function localJournal(home: string, quota = DEFAULT_QUOTA): Journal {
  const runs = join(home, 'runs');
  const at = (id: string, ...names: string[]): string => join(runs, id, ...names);

  function list(): RunHeader[] {
    const ids = existsSync(runs) ? readdirSync(runs).filter((id) => existsSync(at(id, 'run.json'))) : [];
    const headers = ids.map((id): RunHeader => {
      const header = parseJson(readFileSync(at(id, 'run.json'), 'utf8'));
      // A run with a damaged header can still be found by its id.
      const { folder = '', createdAt = 0 } = isObject(header) ? header : {};
      return { id, folder: String(folder), createdAt: Number(createdAt) };
    });
    return headers.sort((a, b) => b.createdAt - a.createdAt);
  }

  function readerOf(id: string, file: RunFile): RunReader {
    const { events, checkpoint, inbox, post } = file;
    return {
      events,
      checkpoint,
      inbox,
      post,
      outputs: fileOutputs(at(id, 'outputs'), quota),
      isLive: async () => isLocked(at(id, 'lease')),
      close: async () => file.close(),
    };
  }

  function lockFolder({ id, folder }: RunHeader): () => void {
    mkdirSync(join(home, 'locks'), PRIVATE);
    const unlock = lock(join(home, 'locks', hashOf(folder)));
    if (unlock) return unlock;
    const holder = list().find((run) => run.folder === folder && isLocked(at(run.id, 'lease')));
    if (holder?.id === id) throw drivenElsewhere(id);
    const wayOut = holder ? `Wait for it, stop it with "longrein cancel ${holder.id}",` : 'Wait for it,';
    throw new BusyError(`Another run is working in ${folder}. ${wayOut} or work in a copy of the folder.`);
  }

  function writerOf(header: RunHeader, isNew: boolean): RunWriter {
    const { id } = header;
    const scratch = at(id, 'scratch');
    const caches = new Map<string, Database>();
    const held = [lockFolder(header)];
    const release = (): void => {
      for (const undo of held.splice(0).reverse()) undo();
    };
    try {
      mkdirSync(at(id, 'outputs'), PRIVATE);
      const unlock = lock(at(id, 'lease'));
      if (!unlock) throw drivenElsewhere(id);
      const file = openRunFile(at(id, 'journal.db'), isNew);
      const emptyScratch = (): void => rmSync(scratch, { recursive: true, force: true });
      held.push(unlock, file.close, emptyScratch);
      file.takeFence();
      emptyScratch();
      mkdirSync(scratch, PRIVATE);

      return {
        ...readerOf(id, file),
        scratch,
        owns: ownerOf(realpathSync(home)),
        async append(events, durable) {
          await file.append(events, durable);
          if (events[0]?.seq === 1) storing(at(id), () => publish(header));
        },
        saveCheckpoint: file.saveCheckpoint,
        cache(name, scope) {
          const path = join(scope === 'run' ? at(id) : join(home, 'caches', hashOf(header.folder)), `${name}.db`);
          const database = caches.get(path) ?? storing(path, () => openCache(path));
          if (!caches.has(path)) held.push(database.close);
          caches.set(path, database);
          return database;
        },
        close: async () => release(),
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  function publish(header: RunHeader): void {
    const draft = at(header.id, 'scratch', 'run.json');
    writeFileSync(draft, JSON.stringify(header), { mode: 0o600, flush: true });
    renameSync(draft, at(header.id, 'run.json'));
  }

  return {
    list: async () => storing(runs, list),
    create: async (header) => storing(home, () => writerOf(header, true)),
    lease: async (header) => storing(at(header.id), () => writerOf(header, false)),
    open: async ({ id }) => storing(at(id), () => readerOf(id, openRunFile(at(id, 'journal.db'), false))),
  };
}

const hashOf = (folder: string): string => createHash('sha1').update(folder).digest('hex');

const ownerOf =
  (home: string): RunWriter['owns'] =>
  (path) => {
    const inside = path.startsWith(`${home}/`) ? path.slice(home.length + 1) : '';
    if (!/^(?:runs|locks|caches)\//.test(inside)) return undefined;
    return /^locks\/|\/lease$|\.db(?:-\w+)?$/.test(inside) ? 'locked' : 'plain';
  };

const drivenElsewhere = (id: string): BusyError =>
  new BusyError(`Run ${id} is being driven by another process. Use "longrein steer" or "longrein cancel" to reach it.`);
