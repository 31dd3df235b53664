// Where snapshots are kept: one database for a workspace, outside it, with each content once however many runs have it.
import { createHash } from 'node:crypto';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { Damage } from '../../core/damage.ts';
import type { Database } from '../../core/journal.ts';
import { type FileChange, type FileEntry, hasContent, type Snapshot } from '../../core/snapshots.ts';
import { StorageError, UsageError } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import type { RepositoryRecord } from './git/repositories.ts';
import type { Ignores } from './ignored.ts';

/** Version 3 has the tables of version 2, with rows that an older Longrein would misread: the manifest, and ignored files. */
const VERSION = 3;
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
/** From this size on, a sample decides whether a file is compressed: doing so in vain would take most of the time. */
const MIN_UNCOMPRESSED_BYTES = 64_000;
/** Before the path of an ignored file in a row. */
const IGNORED_MARK = './';

/** What is settled at a run's first snapshot. */
export interface RunStart extends Ignores {
  /** Absent if the run began under version 2, which followed no ignored file and kept only the root's own git folder. */
  repositories?: RepositoryRecord[];
  /** Version 2 only: each ignored path, with its inode and its time of birth. */
  leftOut?: [string, string][];
}

export const digestOfContent = (bytes: Uint8Array): string =>
  createHash('sha256').update(bytes).digest('base64url').slice(0, 27);

export const LOST =
  "Restore the folder's snapshots.db from a backup, or resume the run to go on without them. New runs are not affected.";

export type Row = { number: number; path: string; was: FileEntry | null; thing: FileEntry | null };

export function changeIn({ path, was, thing }: Row): FileChange {
  const change = { path, before: was ?? undefined, after: thing ?? undefined };
  return path.startsWith(IGNORED_MARK) ? { ...change, path: path.slice(IGNORED_MARK.length), isIgnored: true } : change;
}

/** A path can be among the work at one time, and ignored at another. */
export const keyOf = ({ path, isIgnored }: FileChange): string => (isIgnored ? IGNORED_MARK + path : path);

export const sealOf = ({ step, by }: Snapshot, ignores: string, rows: Omit<Row, 'number'>[]): number =>
  rows.reduce(
    (sum, { path, was, thing }) => sum + crc32(`${path}\0${was}\0${thing}`),
    crc32(`${step} ${by} ${ignores}`),
  );

function isCompressed(content: Buffer): boolean {
  const sample = content.subarray(content.length / 2, content.length / 2 + 4096);
  return deflateRawSync(sample, { level: 1 }).length > sample.length * 0.95;
}

function inflated(deflated: Uint8Array | undefined): Buffer | undefined {
  try {
    return deflated && inflateRawSync(deflated);
  } catch {
    return undefined;
  }
}

export interface Store {
  /** Nothing before the run's first snapshot. */
  start(): RunStart | undefined;
  /** For files that some run in this folder has read: their entry, for as long as they have that stamp. */
  sightings(): { path: string; stamp: string; thing: FileEntry }[];
  /** Returns the digest; or nothing, if the content is new and would take the run's bytes past `limit`. */
  keep(bytes: Buffer, limit: number): string | undefined;
  content(digest: string): Buffer;
  record(snapshot: Snapshot, changes: FileChange[], start: RunStart, stamps: ReadonlyMap<string, string>): void;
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

export function openStore(database: Database, run: string): Store {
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
    start: () => parseJson(String(known()?.ignores)) as RunStart | undefined,
    sightings: () => query('SELECT path, stamp, thing FROM sightings'),

    keep(content, limit) {
      const digest = digestOfContent(content);
      // One that is there but damaged is stored again, which mends it for the other runs too.
      if (unsaved.has(digest) || stored(digest)?.equals(content)) return digest;
      if (bytes + content.length > limit) return undefined;
      const isMedia = content.length >= MIN_UNCOMPRESSED_BYTES && isCompressed(content);
      const deflated = deflateRawSync(content, { level: isMedia ? 0 : 1 });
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

    record(snapshot, changes, start, stamps) {
      const { number, step, by } = snapshot;
      const rules = number ? '' : JSON.stringify(start);
      const rows = changes.map((each) => ({ path: keyOf(each), was: each.before ?? null, thing: each.after ?? null }));
      saveWith(() => {
        query('INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes', run, rules, bytes);
        query('INSERT INTO snapshots VALUES (?, ?, ?, ?)', run, number, step, by);
        query('REPLACE INTO seals VALUES (?, ?, ?)', run, number, sealOf(snapshot, rules, rows));
        if (!number) database.exec('DELETE FROM sightings');
        for (const { path, was, thing } of rows)
          query('INSERT INTO changes VALUES (?, ?, ?, ?, ?)', run, number, path, was, thing);
        for (const { path, after } of changes) {
          const stamp = stamps.get(path);
          if (stamp && hasContent(after)) query('REPLACE INTO sightings VALUES (?, ?, ?)', path, stamp, after);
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
