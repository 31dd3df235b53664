// Polling the status of runs, with one query for all those that this process drives or waits for.
import type { Postgres } from './connection.ts';

const POLL_MS = 100;

export interface RunStatusRow {
  id: string;
  fence: number;
  /** The number of the last message in the run's inbox. */
  letters: number;
  is_live: boolean;
  turn: number;
  stop: string | null;
  halt: string | null;
  /** The ids of the run's questions to its parent that have no answer yet. */
  asked: string[];
  answered: string[];
}

/** `onStatus` gets undefined if the run is deleted. Returns a function that stops watching. */
export type RunWatcher = (id: string, onStatus: (status: RunStatusRow | undefined) => void) => () => void;

const STATUS_QUERY = `SELECT id, fence, letters, is_live, turn, stop, halt,
  ARRAY(SELECT q.id::text FROM questions q WHERE q.run = runs.id AND answer IS NULL) AS asked,
  ARRAY(SELECT q.id::text FROM questions q WHERE q.run = runs.id AND answer IS NOT NULL) AS answered
  FROM runs WHERE id = ANY($1)`;

export function createRunWatcher({ query }: Postgres): RunWatcher {
  const watchers = new Set<{ id: string; onStatus: Parameters<RunWatcher>[1] }>();
  let isPolling = false;

  async function poll(): Promise<void> {
    // A watcher that is added during the query must not get a status from before it was added.
    const current = [...watchers];
    const rows = await query<RunStatusRow>(
      STATUS_QUERY,
      current.map(({ id }) => id),
    ).catch(() => undefined);
    const statuses = new Map(rows?.map((row) => [row.id, row]));
    if (rows) {
      for (const watcher of current) if (watchers.has(watcher)) watcher.onStatus(statuses.get(watcher.id));
    }
    isPolling = watchers.size > 0;
    if (isPolling) setTimeout(poll, POLL_MS);
  }

  return (id, onStatus) => {
    const watcher = { id, onStatus };
    watchers.add(watcher);
    if (!isPolling) setTimeout(poll, POLL_MS);
    isPolling = true;
    return () => {
      watchers.delete(watcher);
    };
  };
}
