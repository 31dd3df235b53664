// Caches the results of actions across a workspace's graph runs, keyed by a node's definition and inputs.

import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import type { Json } from '../../util/json.ts';
import type { ActionFootprint } from './footprint.ts';

export interface CacheEntry {
  value: Json;
  opened: string[];
  stamp?: string;
  footprint: ActionFootprint;
}

export interface ActionCache {
  /** Never returns an entry that this run has stored: two equal items of a foreach are two pieces of work. */
  get(key: string): CacheEntry | undefined;
  set(key: string, entry: CacheEntry): void;
}

/** An action's prompt contains the date, so its result is useless a day later. */
const MAX_AGE_MS = 86_400_000;

export function openActionCache(host: Host, run: string): ActionCache {
  const database = servicesOf(host).storage.cache('graph-2', 'workspace');
  database.exec('CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, run TEXT, at INTEGER, kept TEXT)');
  database.query('DELETE FROM results WHERE at < ?', Date.now() - MAX_AGE_MS);
  return {
    get(key) {
      const [row] = database.query<{ kept: string }>('SELECT kept FROM results WHERE key = ? AND run != ?', key, run);
      return row && JSON.parse(row.kept);
    },
    set(key, entry) {
      database.query('INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)', key, run, Date.now(), JSON.stringify(entry));
    },
  };
}
