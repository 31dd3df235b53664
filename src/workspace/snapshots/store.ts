// The snapshot store: one database per workspace, outside it, that holds each content once however many runs have it.
import { createHash } from 'node:crypto';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { DamageError } from '../../core/damage.ts';
import type { Database } from '../../core/journal.ts';
import { type FileChange, type FileEntry, hasContent, type Snapshot } from '../../core/snapshots.ts';
import { StorageError, UsageError } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import type { IgnoreRules } from './classify-paths.ts';
import type { RepositoryRecord } from './git/repositories.ts';

/**
 * Version 3 has the tables of version 2, with rows that an older Longrein would misread: the manifest, and ignored
 * files.
 */
const VERSION = 3;
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, deflated BLOB);
  CREATE TABLE IF NOT EXISTS runs (run TEXT PRIMARY KEY, ignores, bytes);
  CREATE TABLE IF NOT EXISTS snapshots (run, number, step, "by", PRIMARY KEY (run, number));
  -- What each snapshot changed: "was" is the entry before, and "thing" the entry after. NULL means no file.
  CREATE TABLE IF NOT EXISTS changes (run, number, path, was, thing, PRIMARY KEY (run, number, path)) WITHOUT ROWID;
  -- A checksum of each snapshot with its changes, since a lost row would make a rollback delete a file. Version 1 had none.
  CREATE TABLE IF NOT EXISTS seals (run, number, sum, PRIMARY KEY (run, number)) WITHOUT ROWID;
  -- A cache of each file's stamp and entry, which spares reading unchanged files again.
  CREATE TABLE IF NOT EXISTS sightings (path TEXT PRIMARY KEY, stamp, thing) WITHOUT ROWID;
  PRAGMA user_version = ${VERSION};`;
/** New contents are held in memory up to this size, and then committed. */
const MAX_PENDING_BYTES = 4e6;
/**
 * From this size on, a sample decides whether a file is compressed already. Deflating such a file is slow and gains
 * nothing.
 */
const MIN_SAMPLED_BYTES = 64_000;
/** In the `changes` table, the path of an ignored file starts with this. */
const IGNORED_PREFIX = './';

/** What is recorded once, with a run's first snapshot. It is stored as JSON in `runs.ignores`. */
export interface SnapshotStart extends IgnoreRules {
  /**
   * Absent if the run began under version 2, which covered no ignored files and copied only the root's git directory.
   */
  repositories?: RepositoryRecord[];
  /** Version 2 only: each ignored path, with its inode and its birth time. */
  leftOut?: [string, string][];
}

export const digestOfContent = (bytes: Uint8Array): string =>
  createHash('sha256').update(bytes).digest('base64url').slice(0, 27);

export const LOST_SNAPSHOTS_HINT =
  "Restore the folder's snapshots.db from a backup, or resume the run to go on without them. New runs are not affected.";

/** A row of the `changes` table. */
export type ChangeRow = { number: number; path: string; was: FileEntry | null; thing: FileEntry | null };

export function changeOfRow({ path, was, thing }: ChangeRow): FileChange {
  const change = { path, before: was ?? undefined, after: thing ?? undefined };
  return path.startsWith(IGNORED_PREFIX)
    ? { ...change, path: path.slice(IGNORED_PREFIX.length), isIgnored: true }
    : change;
}

/**
 * The path as it is stored. One path can be part of the work at one time and ignored at another, and gets a key for
 * each.
 */
export const changeKey = ({ path, isIgnored }: FileChange): string => (isIgnored ? IGNORED_PREFIX + path : path);

export const snapshotChecksum = ({ step, by }: Snapshot, ignores: string, rows: Omit<ChangeRow, 'number'>[]): number =>
  rows.reduce(
    (sum, { path, was, thing }) => sum + crc32(`${path}\0${was}\0${thing}`),
    crc32(`${step} ${by} ${ignores}`),
  );

function isCompressed(content: Buffer): boolean {
  const sample = content.subarray(content.length / 2, content.length / 2 + 4096);
  return deflateRawSync(sample, { level: 1 }).length > sample.length * 0.95;
}

function tryInflate(deflated: Uint8Array | undefined): Buffer | undefined {
  try {
    return deflated && inflateRawSync(deflated);
  } catch {
    return undefined;
  }
}

export interface SnapshotStore {
  /** Undefined before the run's first snapshot. */
  start(): SnapshotStart | undefined;
  /** The files that some run in this workspace has read. An entry holds for as long as the file has that stamp. */
  statCache(): { path: string; stamp: string; thing: FileEntry }[];
  /**
   * Stores a content and returns its digest; or undefined, if it is new and would take the run's stored bytes past
   * `limit`.
   */
  addContent(bytes: Buffer, limit: number): string | undefined;
  content(digest: string): Buffer;
  record(snapshot: Snapshot, changes: FileChange[], start: SnapshotStart, stamps: ReadonlyMap<string, string>): void;
  list(): Snapshot[];
  /** The changes of the snapshots from `first` to `last`, in order. Throws if one of those snapshots is damaged. */
  changes(first: number, last: number): ChangeRow[];
  /** The number of the run's snapshots before the first damaged one. */
  countIntact(): number;
  dropFrom(number: number): void;
}

export function migrateStore(database: Database): void {
  const version = Number(database.query('PRAGMA user_version')[0]?.user_version);
  if (version > VERSION)
    throw new UsageError("This folder's snapshots were written by a newer Longrein. Upgrade Longrein to use them.");
  if (version < VERSION) database.transaction(() => database.exec(SCHEMA));
}

export function openSnapshotStore(database: Database, run: string): SnapshotStore {
  const { query } = database;
  migrateStore(database);
  const readRunRow = () =>
    query<{ ignores: string; bytes: number }>('SELECT ignores, bytes FROM runs WHERE run = ?', run)[0];
  const pending = new Map<string, Buffer>();
  let bytes = Number(readRunRow()?.bytes) || 0;
  let pendingBytes = 0;
  const readContent = (digest: string): Buffer | undefined =>
    tryInflate(
      pending.get(digest) ??
        query<{ deflated: Uint8Array }>('SELECT deflated FROM contents WHERE digest = ?', digest)[0]?.deflated,
    );

  /**
   * Commits the pending contents together with what `write` does. They stay in memory if that fails, since a full disk
   * may have room again later.
   */
  function commitWith(write: () => void): void {
    database.transaction(() => {
      for (const [digest, deflated] of pending) query('REPLACE INTO contents VALUES (?, ?)', digest, deflated);
      write();
    });
    pending.clear();
    pendingBytes = 0;
  }

  /** `firstDamaged` is the number of the first snapshot in the range that is damaged or missing. */
  function read(first: number, last: number): { rows: ChangeRow[]; firstDamaged: number } {
    const within = 'WHERE run = ? AND number BETWEEN ? AND ? ORDER BY number';
    const rows = query<ChangeRow>(`SELECT number, path, was, thing FROM changes ${within}`, run, first, last);
    const snapshots = query<Snapshot & { sum: number | null }>(
      `SELECT number, step, "by", sum FROM snapshots LEFT JOIN seals USING (run, number) ${within}`,
      run,
      first,
      last,
    );
    let at = 0;
    const damaged = snapshots.findIndex((snapshot, index) => {
      const from = at;
      while (rows[at]?.number === snapshot.number) at++;
      const sum = snapshotChecksum(
        snapshot,
        snapshot.number ? '' : String(readRunRow()?.ignores),
        rows.slice(from, at),
      );
      return snapshot.number !== first + index || (snapshot.sum !== null && snapshot.sum !== sum);
    });
    return { rows, firstDamaged: first + (damaged < 0 ? snapshots.length : damaged) };
  }

  return {
    start: () => parseJson(String(readRunRow()?.ignores)) as SnapshotStart | undefined,
    statCache: () => query('SELECT path, stamp, thing FROM sightings'),

    addContent(content, limit) {
      const digest = digestOfContent(content);
      // A stored content that is damaged is written again, which fixes it for the other runs too.
      if (pending.has(digest) || readContent(digest)?.equals(content)) return digest;
      if (bytes + content.length > limit) return undefined;
      const isAlreadyCompressed = content.length >= MIN_SAMPLED_BYTES && isCompressed(content);
      const deflated = deflateRawSync(content, { level: isAlreadyCompressed ? 0 : 1 });
      pending.set(digest, Buffer.from(deflated));
      bytes += deflated.length;
      pendingBytes += deflated.length;
      if (pendingBytes > MAX_PENDING_BYTES) commitWith(() => {});
      return digest;
    },

    content(digest) {
      const content = readContent(digest);
      if (content && digestOfContent(content) === digest) return content;
      throw new StorageError(
        "A file's content in the snapshots is missing or damaged. Restore the folder's snapshots.db from a backup.",
        { cause: new DamageError() },
      );
    },

    record(snapshot, changes, start, stamps) {
      const { number, step, by } = snapshot;
      const rules = number ? '' : JSON.stringify(start);
      const rows = changes.map((each) => ({
        path: changeKey(each),
        was: each.before ?? null,
        thing: each.after ?? null,
      }));
      commitWith(() => {
        query('INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes', run, rules, bytes);
        query('INSERT INTO snapshots VALUES (?, ?, ?, ?)', run, number, step, by);
        query('REPLACE INTO seals VALUES (?, ?, ?)', run, number, snapshotChecksum(snapshot, rules, rows));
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
      const { rows, firstDamaged } = read(first, last);
      if (firstDamaged > last) return rows;
      throw new StorageError(
        `The snapshots of run ${run} are damaged from number ${firstDamaged} on. ${LOST_SNAPSHOTS_HINT}`,
        {
          cause: new DamageError(),
        },
      );
    },
    countIntact: () => read(0, Number.MAX_SAFE_INTEGER).firstDamaged,
    dropFrom: (number) =>
      database.transaction(() => {
        for (const table of ['snapshots', 'seals', 'changes'])
          query(`DELETE FROM ${table} WHERE run = ? AND NOT number BETWEEN 0 AND ?`, run, number - 1);
        if (!number) query('DELETE FROM runs WHERE run = ?', run);
      }),
  };
}

/** Drops the snapshots of all runs but these and their children, and frees the space. No run may be using the store. */
export function pruneSnapshots(database: Database, runs: readonly string[]): void {
  migrateStore(database);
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
