// One run's database. Each run has its own, so that damage to one harms no other and writers never queue.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { DamageError, isDamage, isOutOfSpace, withStorageErrors } from '../core/damage.ts';
import type { RunEvent } from '../core/events.ts';
import type { Database, InboxMessage, RunWriter, SqlValue } from '../core/journal.ts';
import { BusyError, StorageError } from '../util/errors.ts';
import { readHighWaterMark, writeHighWaterMark } from './high-water-mark.ts';
import { migrate } from './migrations.ts';
import { openDatabase, openWithoutLocks } from './sqlite.ts';

const EVENTS_PER_PAGE = 200;

export type RunDatabase = Pick<RunWriter, 'events' | 'checkpoint' | 'inbox' | 'post' | 'append' | 'saveCheckpoint'> & {
  /**
   * Makes this process the writer. The previous writer can no longer append, and a cancel that was meant for it is
   * dropped.
   */
  takeFence(header: string): void;
  /** The copy of the header that the last writer has left. */
  header(): string;
  close(): void;
};

const withChecksum = (text: string): [string, number] => [text, crc32(text)];
/** The checksum is null for an event that was edited through SQLite on purpose. */
const isIntact = (text?: SqlValue, sum?: SqlValue): boolean => sum === null || sum === crc32(String(text));

function parseChecked<T>(what: string, text?: SqlValue, sum?: SqlValue): T {
  if (!isIntact(text, sum)) throw new DamageError(`${what} is not as it was written`);
  return JSON.parse(String(text));
}

/** Throws if the journal has lost events from its end. */
function assertNotTruncated(database: Database, path: string, markFile: string): void {
  // Read the mark first: a writer may be appending, and only moves the mark after its events are stored.
  const reached = readHighWaterMark(markFile);
  const last = Number(database.query('SELECT max(seq) AS last FROM events')[0]?.last);
  if (!last) throw new DamageError('it has no events');
  if (last < reached)
    throw new StorageError(
      `${path} is damaged: it ends at event ${last}, and had reached ${reached}. Restore it with its -wal file from a backup. ` +
        `To go on from event ${last}, although later calls may then be made twice, delete ${markFile}. Other runs are not affected.`,
    );
}

/**
 * SQLite shares a database through an index file. If the disk has no room for that file, no other process can be using
 * the database, so it is safe to read without locks.
 */
export function openRunDatabaseToRead(path: string): RunDatabase {
  try {
    return openRunDatabase(path, false);
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    return openRunDatabase(path, false, true);
  }
}

export function openRunDatabase(path: string, isNew: boolean, isWithoutLocks = false): RunDatabase {
  if (!isNew && !existsSync(path)) throw new DamageError('it is missing');
  const markFile = join(dirname(path), 'reached');
  const database = isWithoutLocks ? openWithoutLocks(path) : openDatabase(path, 5000);
  try {
    // Until its first event a run holds nothing that a power cut could lose.
    if (isNew) database.exec('PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL');
    migrate(database, isNew);
    if (!isNew) assertNotTruncated(database, path, markFile);
  } catch (error) {
    database.close();
    throw error;
  }

  const { query } = database;
  let fence: number | undefined;
  let isSynced: boolean | undefined;

  function asWriter(durable: boolean, work: () => void): void {
    if (durable !== isSynced) database.exec(`PRAGMA synchronous = ${durable ? 'FULL' : 'NORMAL'}`);
    isSynced = durable;
    database.transaction(() => {
      if (query('SELECT fence FROM lease')[0]?.fence !== fence)
        throw new BusyError('Another process has taken this run over.');
      work();
    });
  }

  /** Wraps a synchronous operation as an async one that reports disk and database errors as storage errors. */
  const guardedMethod =
    <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
    async (...args: Args): Promise<Result> =>
      withStorageErrors(path, () => work(...args));

  return {
    events: guardedMethod((seq) =>
      query('SELECT event, sum FROM events WHERE seq > ? ORDER BY seq LIMIT ?', seq, EVENTS_PER_PAGE).map(
        (row, index) => {
          const name = `event ${seq + index + 1}`;
          const event = parseChecked<RunEvent>(name, row.event, row.sum);
          if (event?.seq !== seq + index + 1) throw new DamageError(`${name} is missing`);
          return event;
        },
      ),
    ),
    checkpoint: guardedMethod((key) => {
      try {
        const [row] = query('SELECT state, sum FROM checkpoint WHERE key = ?', key);
        return row && isIntact(row.state, row.sum) ? String(row.state) : undefined;
      } catch (error) {
        if (isDamage(error)) return undefined; // The state can be rebuilt from the events.
        throw error;
      }
    }),
    inbox: guardedMethod((after) =>
      query('SELECT number, mail, sum FROM inbox WHERE number > ? AND mail NOT NULL ORDER BY number', after).map(
        ({ number, mail, sum }) => ({
          number: Number(number),
          ...parseChecked<InboxMessage>(`letter ${number}`, mail, sum),
        }),
      ),
    ),
    post: guardedMethod((mail) => {
      query('INSERT INTO inbox (mail, sum) VALUES (?, ?)', ...withChecksum(JSON.stringify(mail)));
    }),
    append: guardedMethod((events, durable) => {
      asWriter(durable, () => {
        for (const event of events)
          query('INSERT INTO events VALUES (?, ?, ?)', event.seq, ...withChecksum(JSON.stringify(event)));
      });
      const last = events.at(-1);
      if (durable && last) writeHighWaterMark(markFile, last.seq);
    }),
    saveCheckpoint: guardedMethod((key, state) =>
      asWriter(false, () => query('REPLACE INTO checkpoint VALUES (1, ?, ?, ?)', key, ...withChecksum(state))),
    ),
    header: () => String(query('SELECT header FROM lease')[0]?.header),
    takeFence(header) {
      database.exec("UPDATE inbox SET mail = NULL WHERE mail ->> 'kind' = 'cancel'");
      fence = Number(query('UPDATE lease SET fence = fence + 1, header = ? RETURNING fence', header)[0]?.fence);
      if (Number.isNaN(fence)) throw new DamageError('its fencing number is missing');
    },
    close: () => database.close(),
  };
}
