// Where snapshots are kept: one database for a workspace, outside it, with each content once however many runs have it.
import { createHash } from 'node:crypto';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { Damage } from '../../core/damage.ts';
import { StorageError, UsageError } from '../../core/errors.ts';
import type { Database } from '../../core/journal.ts';
import { parseJson } from '../../core/json.ts';
import type { FileChange, Snapshot, Thing } from '../../core/snapshots.ts';
import type { Ignores } from './ignored.ts';
import type { Sighting } from './tracker.ts';

const VERSION = 2;
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, deflated BLOB);
  CREATE TABLE IF NOT EXISTS runs (run TEXT PRIMARY KEY, ignores, bytes);
  CREATE TABLE IF NOT EXISTS snapshots (run, number, step, "by", PRIMARY KEY (run, number));
  -- What each snapshot changed. A path that is gone has no thing.
  CREATE TABLE IF NOT EXISTS changes (run, number, path, was, thing, PRIMARY KEY (run, number, path)) WITHOUT ROWID;
  -- A checksum of each snapshot with its changes, since a lost row would make a rollback delete a file. Version 1 had none.
  CREATE TABLE IF NOT EXISTS seals (run, number, sum, PRIMARY KEY (run, number)) WITHOUT ROWID;
  -- Only saves reading unchanged files again.
  CREATE TABLE IF NOT EXISTS sightings (path TEXT PRIMARY KEY, stamp, thing) WITHOUT ROWID;
  PRAGMA user_version = ${VERSION};`;
const BYTES_AT_ONCE = 4e6;

export const digestOfContent = (bytes: Uint8Array): string =>
  createHash('sha256').update(bytes).digest('base64url').slice(0, 27);

export const LOST =
  "Restore the folder's snapshots.db from a backup, or resume the run to go on without them. New runs are not affected.";

export type Row = { number: number; path: string; was: Thing | null; thing: Thing | null };

export const sealOf = ({ step, by }: Snapshot, ignores: string, rows: Omit<Row, 'number'>[]): number =>
  rows.reduce(
    (sum, { path, was, thing }) => sum + crc32(`${path}\0${was}\0${thing}`),
    crc32(`${step} ${by} ${ignores}`),
  );

function inflated(deflated: Uint8Array | undefined): Buffer | undefined {
  try {
    return deflated && inflateRawSync(deflated);
  } catch {
    return undefined;
  }
}

export interface Store {
  /** Nothing before the run's first snapshot. */
  ignores(): Ignores | undefined;
  sightings(): Map<string, Sighting>;
  /** Returns the digest; or nothing, if the content is new and the run's quota is used up. */
  keep(bytes: Buffer): string | undefined;
  content(digest: string): Buffer;
  record(snapshot: Snapshot, changes: FileChange[], ignores: Ignores, sightings: ReadonlyMap<string, Sighting>): void;
  list(): Snapshot[];
  /** Those of the snapshots from `first` to `last`, in their order. Throws if one of them is damaged. */
  changes(first: number, last: number): Row[];
  /** How many of the run's snapshots are whole, up to the first that is not. */
  sound(): number;
  dropFrom(number: number): void;
}

export function prepare(database: Database): void {
  const version = Number(database.query('PRAGMA user_version')[0]?.user_version);
  if (version > VERSION)
    throw new UsageError("This folder's snapshots were written by a newer Longrein. Upgrade Longrein to use them.");
  if (version < VERSION) database.transaction(() => database.exec(SCHEMA));
}

export function openStore(database: Database, run: string, quota: number): Store {
  const { query } = database;
  prepare(database);
  const known = () =>
    query<{ ignores: string; bytes: number }>('SELECT ignores, bytes FROM runs WHERE run = ?', run)[0];
  const unsaved = new Map<string, Buffer>();
  let [bytes, unsavedBytes] = [Number(known()?.bytes) || 0, 0];
  const stored = (digest: string): Buffer | undefined =>
    inflated(
      unsaved.get(digest) ??
        query<{ deflated: Uint8Array }>('SELECT deflated FROM contents WHERE digest = ?', digest)[0]?.deflated,
    );

  /** They are only forgotten once they are committed: the disk may be full, and have room again later. */
  function saveWith(more: () => void): void {
    database.transaction(() => {
      for (const [digest, deflated] of unsaved) query('REPLACE INTO contents VALUES (?, ?)', digest, deflated);
      more();
    });
    unsaved.clear();
    unsavedBytes = 0;
  }

  /** `sound` is the number of the first of them that is damaged or not there. */
  function read(first: number, last: number): { rows: Row[]; sound: number } {
    const within = 'WHERE run = ? AND number BETWEEN ? AND ? ORDER BY number';
    const rows = query<Row>(`SELECT number, path, was, thing FROM changes ${within}`, run, first, last);
    const sealed = query<Snapshot & { sum: number | null }>(
      `SELECT number, step, "by", sum FROM snapshots LEFT JOIN seals USING (run, number) ${within}`,
      run,
      first,
      last,
    );
    let at = 0;
    const damaged = sealed.findIndex((snapshot, index) => {
      const from = at;
      while (rows[at]?.number === snapshot.number) at++;
      const sum = sealOf(snapshot, snapshot.number ? '' : String(known()?.ignores), rows.slice(from, at));
      return snapshot.number !== first + index || (snapshot.sum !== null && snapshot.sum !== sum);
    });
    return { rows, sound: first + (damaged < 0 ? sealed.length : damaged) };
  }

  return {
    ignores: () => parseJson(String(known()?.ignores)) as Ignores | undefined,
    sightings: () =>
      new Map(query<Sighting & { path: string }>('SELECT * FROM sightings').map((row) => [row.path, row])),

    keep(content) {
      const digest = digestOfContent(content);
      // One that is there but damaged is stored again, which mends it for the other runs too.
      if (unsaved.has(digest) || stored(digest)?.equals(content)) return digest;
      if (bytes + content.length > quota) return undefined;
      const deflated = deflateRawSync(content, { level: 1 });
      unsaved.set(digest, Buffer.from(deflated));
      bytes += deflated.length;
      unsavedBytes += deflated.length;
      if (unsavedBytes > BYTES_AT_ONCE) saveWith(() => {});
      return digest;
    },

    content(digest) {
      const content = stored(digest);
      if (content && digestOfContent(content) === digest) return content;
      throw new StorageError(
        "A file's content in the snapshots is missing or damaged. Restore the folder's snapshots.db from a backup.",
        { cause: new Damage() },
      );
    },

    record(snapshot, changes, ignores, sightings) {
      const { number, step, by } = snapshot;
      const rules = number ? '' : JSON.stringify(ignores);
      const rows = changes.map(({ path, before = null, after = null }) => ({ path, was: before, thing: after }));
      saveWith(() => {
        query('INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes', run, rules, bytes);
        query('INSERT INTO snapshots VALUES (?, ?, ?, ?)', run, number, step, by);
        query('REPLACE INTO seals VALUES (?, ?, ?)', run, number, sealOf(snapshot, rules, rows));
        if (!number) database.exec('DELETE FROM sightings');
        for (const { path, was, thing } of rows) {
          query('INSERT INTO changes VALUES (?, ?, ?, ?, ?)', run, number, path, was, thing);
          const { stamp } = sightings.get(path) ?? {};
          if (stamp && thing?.startsWith('file ')) query('REPLACE INTO sightings VALUES (?, ?, ?)', path, stamp, thing);
        }
      });
    },

    list: () => query('SELECT number, step, "by" FROM snapshots WHERE run = ? ORDER BY number', run),
    changes(first, last) {
      const { rows, sound } = read(first, last);
      if (sound > last) return rows;
      throw new StorageError(`The snapshots of run ${run} are damaged from number ${sound} on. ${LOST}`, {
        cause: new Damage(),
      });
    },
    sound: () => read(0, Number.MAX_SAFE_INTEGER).sound,
    dropFrom: (number) =>
      database.transaction(() => {
        for (const table of ['snapshots', 'seals', 'changes'])
          query(`DELETE FROM ${table} WHERE run = ? AND NOT number BETWEEN 0 AND ?`, run, number - 1);
        if (!number) query('DELETE FROM runs WHERE run = ?', run);
      }),
  };
}

/** Drop the snapshots of every run but these, and give the space back. No run may be at work in the folder. */
export function keepOnly(database: Database, runs: readonly string[]): void {
  prepare(database);
  database.transaction(() => {
    for (const table of ['runs', 'snapshots', 'seals', 'changes']) {
      const root = "substr(run, 1, instr(run || '-', '-') - 1)";
      database.query(
        `DELETE FROM ${table} WHERE ${root} NOT IN (SELECT value FROM json_each(?))`,
        JSON.stringify(runs),
      );
    }
    database.exec(
      "DELETE FROM sightings; DELETE FROM contents WHERE digest NOT IN (SELECT substr(thing, -27) FROM changes WHERE thing LIKE 'file %')",
    );
  });
  database.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
}
