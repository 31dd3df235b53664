// This machine's copy of a tree's folder. The runs that are here share it, as they would on one machine.
//
// Postgres has the last thing at each path. A push adds what has changed here in the transaction of a run's events, and
// a pull brings what others have pushed.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import pLimit from 'p-limit';
import { StorageError, UsageError } from '../../../../src/util/errors.ts';
import { isInside } from '../../../../src/util/paths.ts';
import { listed } from '../../../../src/util/text.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import { putEntries } from '../../../../src/workspace/snapshots/put.ts';
import type { Cluster } from '../cluster.ts';
import type { Sql } from '../postgres/connection.ts';
import { BATCH, digestIn, inflated, uploadTo } from './contents.ts';
import { LARGEST_FILE, type Look, rewritten, stampOf, statsAt, thingAt, walk } from './walk.ts';

type Known = { thing: string; stamp: string };
type Things = Map<string, string | undefined>;

export interface Push {
  /** Folders to look through, and single files to look at. */
  roots: string[];
  files?: string[];
  /** Nothing may be left out. */
  isWhole?: boolean;
  /** Throws unless this copy may still be written from. */
  check(sql: Sql): Promise<unknown>;
  /** Runs `write` in a transaction. */
  commit(write: (sql: Sql) => Promise<void>, leftOut: string[]): Promise<void>;
}

export interface Replica {
  /** Returns the files that were changed both here and elsewhere, each with where the other version is kept. */
  pull(roots: string[]): Promise<string[]>;
  push(push: Push): Promise<string[]>;
  /** Delete a part of the copy, and nothing else, if it is still unused when its turn comes. */
  drop(root: string, isUnused: () => boolean): Promise<void>;
}

/** Another worker has changed one of the same files first. */
class Overtaken extends Error {}

export const isOutput = (path: string): boolean => /^(?:children\/[^/]+\/)?outputs(?:\/|$)/.test(path);

export function createReplica({ postgres, contents, placesOf }: Cluster, tree: string): Replica {
  const places = placesOf(tree);
  // Outputs are many and are never deleted, so they are kept out of the search for what has gone.
  const [outputs, others] = [new Map<string, Known>(), new Map<string, Known>()];
  const shelfOf = (path: string): Map<string, Known> => (isOutput(path) ? outputs : others);
  const knownAt = (path: string): Known | undefined => shelfOf(path).get(path);
  const pulled = new Map<string, number>();
  const inTurn = pLimit(1);

  function remember(path: string, thing: string | undefined, stamp = ''): void {
    if (thing) shelfOf(path).set(path, { thing, stamp });
    else shelfOf(path).delete(path);
    for (const digest of digestIn(thing)) contents.note(tree, digest);
  }

  async function contentsOf(things: (string | undefined)[]): Promise<(thing: string) => Buffer> {
    const deflated = await contents.get(tree, things.flatMap(digestIn));
    return (thing) => digestIn(thing).map((digest) => inflated(digest, deflated.get(digest)))[0] ?? Buffer.alloc(0);
  }

  function put(path: string, thing: string | undefined, content?: Buffer): void {
    const made = new Map([[path, thing && places.local(thing)]]);
    const failed = putEntries(places.folder, made, () => rewritten(path, content ?? Buffer.alloc(0), places.local));
    // A folder that holds ignored files stays.
    if (failed.length && thing)
      throw new StorageError(`${listed(failed, 3)} could not be written in ${places.folder}.`);
  }

  /** Returns what to say, if two changes could not be joined. Ours then stays, and theirs is put beside it. */
  async function takeIn(
    path: string,
    theirs: string | undefined,
    content: (thing: string) => Buffer,
  ): Promise<string[]> {
    const base = knownAt(path);
    const appended = (before: Buffer, after: Buffer): boolean => after.subarray(0, before.length).equals(before);
    const look = (): Look => {
      const stats = statsAt(places, path);
      return stats && base?.stamp && stampOf(stats) === base.stamp ? base : thingAt(places, path, stats);
    };
    const isClear = (ours: string | undefined): boolean => !ours || ours === base?.thing || ours === theirs;
    const original = isClear(look().thing) || !base ? Buffer.alloc(0) : (await contentsOf([base.thing]))(base.thing);
    const { thing: ours, content: our } = look();
    const their = theirs ? content(theirs) : undefined;
    remember(path, theirs);

    if (isClear(ours)) {
      if (ours !== theirs) put(path, theirs, their);
      return [];
    }
    if (!theirs || !their || !our || !digestIn(theirs).length || path.includes('/.git/')) return [];
    // Two new files may be two whole versions, unless both are lines that were added to nothing.
    const isLog =
      base !== undefined ||
      [our, their].every((each) => each.at(-1) === 10 && /\.(?:log|txt|csv|tsv|jsonl)$/.test(path));
    if (isLog && appended(original, our) && appended(original, their)) {
      put(path, theirs, Buffer.concat([their, our.subarray(original.length)]));
      return [];
    }
    const aside = `${path}.conflict-${digestIn(theirs)[0]?.replace(/\W/g, '').slice(0, 6)}`;
    put(aside, theirs, their);
    return [aside];
  }

  async function pull(roots: string[]): Promise<string[]> {
    mkdirSync(places.folder, { recursive: true, mode: 0o700 });
    const conflicts: string[] = [];
    const all = await postgres.query<{ root: string; path: string; thing: string | null; version: number }>(
      `SELECT root, path, thing, version FROM unnest($2::text[], $3::integer[]) AS wanted (root, since),
       LATERAL (SELECT * FROM files WHERE tree = $1 AND path >= root AND path < root || '0' AND version > since OFFSET 0) AS news
       ORDER BY path`,
      tree,
      roots,
      roots.map((root) => pulled.get(root) ?? 0),
    );
    for (const root of roots) {
      const rows = all.filter((row) => row.root === root);
      const news = rows
        .filter(({ path }) => isInside(root, path) && !path.split('/').includes('..'))
        .filter(({ path, thing }) => (thing ?? undefined) !== knownAt(path)?.thing);
      // What has gone makes way first, from the inside out.
      for (const { path } of news.filter(({ thing }) => !thing).reverse())
        await takeIn(path, undefined, () => Buffer.alloc(0));
      for (const batch of inBatches(news.flatMap(({ path, thing }) => (thing ? { path, thing } : [])))) {
        const content = await contentsOf(batch.map(({ thing }) => thing));
        for (const { path, thing } of batch) conflicts.push(...(await takeIn(path, thing, content)));
      }
      pulled.set(
        root,
        rows.reduce((last, { version }) => Math.max(last, version), pulled.get(root) ?? 0),
      );
    }
    return conflicts;
  }

  async function changesIn({ roots, files = [], isWhole, check }: Push) {
    const { found, leftOut, forbidden } = walk(places, roots, (path) => isWhole || others.has(path));
    const [large] = isWhole ? leftOut : [];
    if (large)
      throw new UsageError(
        `${large.replace(/^\w+\/[^/]+\//, '')} is over ${LARGEST_FILE / 1e6} MB, which cannot travel. Work in a clone without it.`,
      );
    for (const path of files) {
      const stats = statsAt(places, path);
      if (stats) found.set(path, stats);
    }
    const [changes, stamps]: [Things, Map<string, string>] = [new Map(), new Map()];
    const upload = uploadTo(contents, tree, () => check(postgres.query));
    for (const [path, stats] of found) {
      const [known, stamp] = [knownAt(path), stampOf(stats)];
      if (stamp && stamp === known?.stamp) continue;
      const { thing, content, isForbidden } = thingAt(places, path, stats);
      if (isForbidden) continue;
      if (thing === known?.thing) remember(path, thing, stamp);
      else changes.set(path, thing);
      stamps.set(path, stamp);
      for (const digest of content ? digestIn(thing) : [])
        await upload.add(digest, () => deflateRawSync(content ?? '', { level: 1 }));
    }
    await upload.flush();
    const isUnder = (folders: string[], path: string): boolean => folders.some((folder) => isInside(folder, path));
    for (const path of others.keys())
      if (!found.has(path) && isUnder(roots, path) && !isUnder(forbidden, path)) changes.set(path, undefined);
    return { changes, stamps, leftOut };
  }

  async function write(sql: Sql, changes: Things): Promise<void> {
    // The lock on the tree's row puts versions in the order of their commits, so a pull misses none.
    const [row] = await sql<{ version: number }>(
      'UPDATE trees SET version = version + 1 WHERE id = $1 RETURNING version',
      tree,
    );
    const paths = [...changes.keys()];
    const now = await sql<{ path: string; thing: string | null }>(
      'SELECT path, thing FROM files WHERE tree = $1 AND path = ANY($2)',
      tree,
      paths,
    );
    if (now.some(({ path, thing }) => ![knownAt(path)?.thing, changes.get(path)].includes(thing ?? undefined)))
      throw new Overtaken();
    await sql(
      `INSERT INTO files SELECT $1, *, $4 FROM unnest($2::text[], $3::text[])
       ON CONFLICT (tree, path) DO UPDATE SET thing = excluded.thing, version = excluded.version`,
      tree,
      paths,
      [...changes.values()],
      row?.version,
    );
  }

  async function push(wanted: Push): Promise<string[]> {
    for (const conflicts: string[] = []; ; ) {
      const { changes, stamps, leftOut } = await changesIn(wanted);
      try {
        await wanted.commit(async (sql) => {
          if (!changes.size) return;
          await wanted.check(sql);
          await write(sql, changes);
        }, leftOut);
        for (const [path, thing] of changes) remember(path, thing, stamps.get(path));
        return conflicts;
      } catch (error) {
        if (!(error instanceof Overtaken)) throw error;
        conflicts.push(...(await pull([...wanted.roots, ...(wanted.files ?? [])])));
      }
    }
  }

  return {
    pull: (roots) => inTurn(() => pull(roots)),
    push: (wanted) => inTurn(() => push(wanted)),
    drop: (root, isUnused) =>
      inTurn(() => {
        if (!isUnused()) return;
        removeFolder(join(places.folder, root));
        for (const above of pulled.keys()) if (isInside(above, root)) pulled.delete(above);
        for (const map of [others, pulled]) for (const path of map.keys()) if (isInside(root, path)) map.delete(path);
      }),
  };
}

function* inBatches<Row extends { thing: string }>(rows: Row[]): Generator<Row[]> {
  let [batch, bytes]: [Row[], number] = [[], 0];
  for (const row of rows) {
    bytes += row.thing.startsWith('file ') ? Number(row.thing.split(' ')[3]) : 0;
    if (batch.push(row) < BATCH.files && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length) yield batch;
}
