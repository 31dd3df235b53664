// Results of actions from a workspace's earlier graphs, by a node's definition and inputs.

import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import type { Json } from '../../util/json.ts';
import type { Footprint } from './footprint.ts';

export interface Kept {
  value: Json;
  opened: string[];
  stamp?: string;
  footprint: Footprint;
}

export interface Cache {
  /** Never what this run has put there: two equal items are two pieces of work. */
  get(key: string): Kept | undefined;
  set(key: string, kept: Kept): void;
}

/** An action is told the date, so its result is of no use the day after. */
const KEPT_MS = 86_400_000;

export function cacheOf(host: Host, run: string): Cache {
  const database = servicesOf(host).storage.cache('graph-2', 'workspace');
  database.exec('CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, run TEXT, at INTEGER, kept TEXT)');
  database.query('DELETE FROM results WHERE at < ?', Date.now() - KEPT_MS);
  return {
    get(key) {
      const [row] = database.query<{ kept: string }>('SELECT kept FROM results WHERE key = ? AND run != ?', key, run);
      return row && JSON.parse(row.kept);
    },
    set: (key, kept) =>
      void database.query(
        'INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)',
        key,
        run,
        Date.now(),
        JSON.stringify(kept),
      ),
  };
}
