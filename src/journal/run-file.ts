// One run's database. Each run has its own, so that damage to one harms no other and writers never queue.
import { existsSync } from 'node:fs';
import { BusyError, messageOf, StorageError, UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { RunWriter } from '../core/journal.ts';
import { migrate } from './migrations.ts';
import { openDatabase } from './sqlite.ts';

const PAGE = 200;

export type RunFile = Pick<RunWriter, 'events' | 'checkpoint' | 'inbox' | 'post' | 'append' | 'saveCheckpoint'> & {
  /** Become the writer. Whoever was the writer before can append no more, and a cancel meant for them is void. */
  takeFence(): void;
  close(): void;
};

/** Run `work`, and say of any failure which file it concerns. */
export function storing<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof UsageError || error instanceof StorageError) throw error;
    const cause = messageOf(error);
    const isDamage = error instanceof SyntaxError || /malformed|not a database|no such table/.test(cause);
    const wayOut = isDamage
      ? 'It is damaged: restore it from a backup, or delete its folder. Other runs are not affected.'
      : 'Free some space or mend its permissions, or set LONGREIN_HOME to another folder.';
    throw new StorageError(`${path} cannot be used: ${cause}. ${wayOut}`, { cause: error });
  }
}

export function openRunFile(path: string, isNew: boolean): RunFile {
  if (!isNew && !existsSync(path)) throw new StorageError(`${path} is missing. Restore it, or delete its folder.`);
  const database = openDatabase(path, 5000);
  try {
    // Until its first event a run holds nothing that a power cut could lose.
    if (isNew) database.exec('PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL');
    migrate(database);
  } catch (error) {
    database.close();
    throw error;
  }

  const { query } = database;
  let fence: number | undefined;

  function asWriter(durable: boolean, work: () => void): void {
    database.exec(`PRAGMA synchronous = ${durable ? 'FULL' : 'NORMAL'}`);
    database.transaction(() => {
      if (query('SELECT fence FROM lease')[0]?.fence !== fence)
        throw new BusyError('Another process has taken this run over.');
      work();
    });
  }

  const guarded =
    <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
    async (...args: Args): Promise<Result> =>
      storing(path, () => work(...args));

  return {
    events: guarded((seq) =>
      query('SELECT event FROM events WHERE seq > ? ORDER BY seq LIMIT ?', seq, PAGE).map((row, index): RunEvent => {
        const event: RunEvent = JSON.parse(String(row.event));
        if (event.seq !== seq + index + 1) throw new SyntaxError(`event ${seq + index + 1} is missing`);
        return event;
      }),
    ),
    checkpoint: guarded((key) => {
      const [row] = query('SELECT state FROM checkpoint WHERE key = ?', key);
      return row && String(row.state);
    }),
    inbox: guarded((after) =>
      query('SELECT number, mail FROM inbox WHERE number > ? AND mail NOT NULL ORDER BY number', after).map(
        ({ number, mail }) => ({ number, ...JSON.parse(String(mail)) }),
      ),
    ),
    post: guarded((mail) => {
      query('INSERT INTO inbox (mail) VALUES (?)', JSON.stringify(mail));
    }),
    append: guarded((events, durable) =>
      asWriter(durable, () => {
        for (const event of events) query('INSERT INTO events VALUES (?, ?)', event.seq, JSON.stringify(event));
      }),
    ),
    saveCheckpoint: guarded((key, state) =>
      asWriter(false, () => query('REPLACE INTO checkpoint VALUES (1, ?, ?)', key, state)),
    ),
    takeFence() {
      database.exec("UPDATE inbox SET mail = NULL WHERE mail ->> 'kind' = 'cancel'");
      fence = Number(query('UPDATE lease SET fence = fence + 1 RETURNING fence')[0]?.fence);
    },
    close: () => database.close(),
  };
}
