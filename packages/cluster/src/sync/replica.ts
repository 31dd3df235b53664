// This machine's replica of a tree's directory. The tree's runs on this machine share it, as local runs share a
// workspace.
//
// Postgres has the latest entry for each path. A push stores the local changes in the same transaction as a run's
// events, and a pull applies what other machines have pushed.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import pLimit from 'p-limit';
import { StorageError, UsageError } from '../../../../src/util/errors.ts';
import { isInside } from '../../../../src/util/paths.ts';
import { formatList } from '../../../../src/util/text.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import { restoreEntries } from '../../../../src/workspace/snapshots/restore.ts';
import type { Postgres, Sql } from '../postgres/connection.ts';
import type { TreePaths } from '../tree-paths.ts';
import { BATCH_LIMITS, type ContentStore, createUploader, entryDigests, inflateAndVerify } from './contents.ts';
import { type LocalFile, MAX_FILE_BYTES, readLocalFile, readStats, scan, stampOf, translateGitPaths } from './scan.ts';

const NEWLINE = 10;

/** A path's entry as of the last push or pull, with the stamp that the file then had. */
type SyncedEntry = { entry: string; stamp: string };
/** New entries by path. A deleted path has undefined. */
type EntryChanges = Map<string, string | undefined>;

export interface PushOptions {
  /** The directories to scan. */
  roots: string[];
  /** Single files to check as well. */
  files?: string[];
  /** Push ignored files too, and throw if a file is too large. */
  includesIgnored?: boolean;
  /** Throws if this replica may no longer push. */
  check(sql: Sql): Promise<unknown>;
  /** Runs `storeChanges` in a transaction. */
  commit(storeChanges: (sql: Sql) => Promise<void>, leftOut: string[]): Promise<void>;
}

export interface Replica {
  /** Returns the paths of conflict files. Each holds the remote version of a file that was also changed here. */
  pull(roots: string[]): Promise<string[]>;
  /** Pulls and tries again if another worker has pushed one of the same files. Returns conflict files, like `pull`. */
  push(options: PushOptions): Promise<string[]>;
  /** Delete `root` from this replica only, if it is still unused once earlier pushes and pulls are done. */
  drop(root: string, isUnused: () => boolean): Promise<void>;
}

/** Another worker has changed one of the same files first. */
class PushConflict extends Error {}

export const isOutput = (path: string): boolean => /^(?:children\/[^/]+\/)?outputs(?:\/|$)/.test(path);

export function createReplica(postgres: Postgres, contents: ContentStore, treePaths: TreePaths, tree: string): Replica {
  // Outputs are many and are never deleted, so they are kept out of the search for deleted files.
  const outputs = new Map<string, SyncedEntry>();
  const others = new Map<string, SyncedEntry>();
  const entriesFor = (path: string): Map<string, SyncedEntry> => (isOutput(path) ? outputs : others);
  const syncedAt = (path: string): SyncedEntry | undefined => entriesFor(path).get(path);
  /** For each root, the tree's version up to which it has been pulled. */
  const pulledVersions = new Map<string, number>();
  const serially = pLimit(1);

  function remember(path: string, entry: string | undefined, stamp = ''): void {
    if (entry) entriesFor(path).set(path, { entry, stamp });
    else entriesFor(path).delete(path);
    for (const digest of entryDigests(entry)) contents.markKnown(tree, digest);
  }

  async function downloadContents(entries: (string | undefined)[]): Promise<(entry: string) => Buffer> {
    const deflated = await contents.get(tree, entries.flatMap(entryDigests));
    return (entry) => {
      const [digest] = entryDigests(entry);
      return digest === undefined ? Buffer.alloc(0) : inflateAndVerify(digest, deflated.get(digest));
    };
  }

  function writeLocal(path: string, entry: string | undefined, content?: Buffer): void {
    const entries = new Map([[path, entry && treePaths.toLocal(entry)]]);
    const failed = restoreEntries(treePaths.folder, entries, () =>
      translateGitPaths(path, content ?? Buffer.alloc(0), treePaths.toLocal),
    );
    // A failed deletion is no error: a directory that holds ignored files stays.
    if (failed.length && entry)
      throw new StorageError(`${formatList(failed, 3)} could not be written in ${treePaths.folder}.`);
  }

  /**
   * Apply another machine's change to one path. If the file has changed here too and the two cannot be merged, the
   * local version stays and the remote one is written beside it. Returns the path of that conflict file, if there is
   * one.
   */
  async function applyRemote(
    path: string,
    remote: string | undefined,
    contentOf: (entry: string) => Buffer,
  ): Promise<string[]> {
    const base = syncedAt(path);
    function readLocal(): LocalFile {
      const stats = readStats(treePaths, path);
      const isUntouched = stats && base?.stamp && stampOf(stats) === base.stamp;
      return isUntouched ? base : readLocalFile(treePaths, path, stats);
    }
    const canReplace = (local: string | undefined): boolean => !local || local === base?.entry || local === remote;
    let baseContent: Buffer = Buffer.alloc(0);
    if (!canReplace(readLocal().entry) && base) {
      const download = await downloadContents([base.entry]);
      baseContent = download(base.entry);
    }
    // Read again, since a command may have changed the file during the download.
    const { entry: local, content: localContent } = readLocal();
    const remoteContent = remote ? contentOf(remote) : undefined;
    remember(path, remote);

    if (canReplace(local)) {
      if (local !== remote) writeLocal(path, remote, remoteContent);
      return [];
    }
    if (!remote || !remoteContent || !localContent || !entryDigests(remote).length || path.includes('/.git/'))
      return [];
    // If both sides only appended, both additions are kept. Two new files count as appended only if they look like
    // logs.
    const versions = [localContent, remoteContent];
    const looksLikeLog = /\.(?:log|txt|csv|tsv|jsonl)$/.test(path) && versions.every((each) => each.at(-1) === NEWLINE);
    const onlyAppended = versions.every((each) => each.subarray(0, baseContent.length).equals(baseContent));
    if ((base || looksLikeLog) && onlyAppended) {
      writeLocal(path, remote, Buffer.concat([remoteContent, localContent.subarray(baseContent.length)]));
      return [];
    }
    const conflictFile = `${path}.conflict-${entryDigests(remote)[0]?.replace(/\W/g, '').slice(0, 6)}`;
    writeLocal(conflictFile, remote, remoteContent);
    return [conflictFile];
  }

  async function pull(roots: string[]): Promise<string[]> {
    mkdirSync(treePaths.folder, { recursive: true, mode: 0o700 });
    const conflicts: string[] = [];
    const all = await postgres.query<{ root: string; path: string; thing: string | null; version: number }>(
      `SELECT root, path, thing, version FROM unnest($2::text[], $3::integer[]) AS wanted (root, since),
       LATERAL (SELECT * FROM files WHERE tree = $1 AND path >= root AND path < root || '0' AND version > since OFFSET 0) AS news
       ORDER BY path`,
      tree,
      roots,
      roots.map((root) => pulledVersions.get(root) ?? 0),
    );
    for (const root of roots) {
      const rows = all.filter((row) => row.root === root);
      const changed = rows
        .filter(({ path }) => isInside(root, path) && !path.split('/').includes('..'))
        .filter(({ path, thing: entry }) => (entry ?? undefined) !== syncedAt(path)?.entry);
      // Deletions go first, and a directory's files before the directory.
      for (const { path } of changed.filter(({ thing: entry }) => !entry).reverse())
        await applyRemote(path, undefined, () => Buffer.alloc(0));
      for (const batch of inBatches(changed.flatMap(({ path, thing: entry }) => (entry ? { path, entry } : [])))) {
        const content = await downloadContents(batch.map(({ entry }) => entry));
        for (const { path, entry } of batch) conflicts.push(...(await applyRemote(path, entry, content)));
      }
      pulledVersions.set(
        root,
        rows.reduce((last, { version }) => Math.max(last, version), pulledVersions.get(root) ?? 0),
      );
    }
    return conflicts;
  }

  async function collectChanges({ roots, files = [], includesIgnored, check }: PushOptions) {
    const { found, leftOut, forbidden } = scan(treePaths, roots, (path) => includesIgnored || others.has(path));
    const [large] = includesIgnored ? leftOut : [];
    if (large)
      throw new UsageError(
        `${large.replace(/^\w+\/[^/]+\//, '')} is over ${MAX_FILE_BYTES / 1e6} MB, which cannot travel. Work in a clone without it.`,
      );
    for (const path of files) {
      const stats = readStats(treePaths, path);
      if (stats) found.set(path, stats);
    }
    const changes: EntryChanges = new Map();
    const stamps = new Map<string, string>();
    const upload = createUploader(contents, tree, () => check(postgres.query));
    for (const [path, stats] of found) {
      const synced = syncedAt(path);
      const stamp = stampOf(stats);
      if (stamp && stamp === synced?.stamp) continue;
      const { entry, content, isForbidden } = readLocalFile(treePaths, path, stats);
      if (isForbidden) continue;
      if (entry === synced?.entry) remember(path, entry, stamp);
      else changes.set(path, entry);
      stamps.set(path, stamp);
      if (!content) continue;
      for (const digest of entryDigests(entry)) await upload.add(digest, () => deflateRawSync(content, { level: 1 }));
    }
    await upload.flush();
    const isUnder = (folders: string[], path: string): boolean => folders.some((folder) => isInside(folder, path));
    for (const path of others.keys())
      if (!found.has(path) && isUnder(roots, path) && !isUnder(forbidden, path)) changes.set(path, undefined);
    return { changes, stamps, leftOut };
  }

  async function storeChanges(sql: Sql, changes: EntryChanges): Promise<void> {
    // The lock on the tree's row puts versions in the order of their commits, so a pull misses none.
    const [row] = await sql<{ version: number }>(
      'UPDATE trees SET version = version + 1 WHERE id = $1 RETURNING version',
      tree,
    );
    const paths = [...changes.keys()];
    const latest = await sql<{ path: string; thing: string | null }>(
      'SELECT path, thing FROM files WHERE tree = $1 AND path = ANY($2)',
      tree,
      paths,
    );
    for (const { path, thing } of latest) {
      const remote = thing ?? undefined;
      if (remote !== syncedAt(path)?.entry && remote !== changes.get(path)) throw new PushConflict();
    }
    await sql(
      `INSERT INTO files SELECT $1, *, $4 FROM unnest($2::text[], $3::text[])
       ON CONFLICT (tree, path) DO UPDATE SET thing = excluded.thing, version = excluded.version`,
      tree,
      paths,
      [...changes.values()],
      row?.version,
    );
  }

  async function push(options: PushOptions): Promise<string[]> {
    const conflicts: string[] = [];
    while (true) {
      const { changes, stamps, leftOut } = await collectChanges(options);
      try {
        await options.commit(async (sql) => {
          if (!changes.size) return;
          await options.check(sql);
          await storeChanges(sql, changes);
        }, leftOut);
        for (const [path, entry] of changes) remember(path, entry, stamps.get(path));
        return conflicts;
      } catch (error) {
        if (!(error instanceof PushConflict)) throw error;
        conflicts.push(...(await pull([...options.roots, ...(options.files ?? [])])));
      }
    }
  }

  return {
    pull: (roots) => serially(() => pull(roots)),
    push: (options) => serially(() => push(options)),
    drop: (root, isUnused) =>
      serially(() => {
        if (!isUnused()) return;
        removeFolder(join(treePaths.folder, root));
        for (const above of pulledVersions.keys()) if (isInside(above, root)) pulledVersions.delete(above);
        for (const map of [others, pulledVersions])
          for (const path of map.keys()) if (isInside(root, path)) map.delete(path);
      }),
  };
}

function* inBatches<Row extends { entry: string }>(rows: Row[]): Generator<Row[]> {
  let batch: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += row.entry.startsWith('file ') ? Number(row.entry.split(' ')[3]) : 0;
    batch.push(row);
    if (batch.length < BATCH_LIMITS.files && bytes < BATCH_LIMITS.bytes) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length) yield batch;
}
