// The contents of a tree's files, stored once for each digest: in Postgres, or in an S3-compatible store with Postgres
// as the index.

import { inflateRawSync } from 'node:zlib';
import { StorageError } from '../../../../src/util/errors.ts';
import { digestOfContent } from '../../../../src/workspace/snapshots/store.ts';
import type { ClusterConfig } from '../config.ts';
import type { Postgres } from '../postgres/connection.ts';
import { createObjectStore } from './object-store.ts';

/** The size at which a batch of contents is uploaded or downloaded. */
export const BATCH_LIMITS = { bytes: 8e6, files: 500 };

/** Contents go in and come out deflated, as in the snapshot store. */
export interface ContentStore {
  /**
   * Whether this process knows that the content is stored: it has uploaded it, or has seen a stored entry with that
   * digest.
   */
  isKnown(tree: string, digest: string): boolean;
  markKnown(tree: string, digest: string): void;
  forget(tree: string): void;
  put(tree: string, contents: Map<string, Buffer>): Promise<void>;
  get(tree: string, digests: string[]): Promise<Map<string, Buffer>>;
  /** Deletes from the object store only. The rows in Postgres are deleted with their tree. */
  remove(tree: string, digests: string[]): Promise<void>;
}

/** The digest in a file's entry, as a list for `flatMap`. Any other entry gives an empty list. */
export const entryDigests = (entry: string | null | undefined): string[] =>
  entry?.startsWith('file ') ? entry.split(' ').slice(2, 3) : [];

export function inflateAndVerify(digest: string, deflated: Buffer | undefined): Buffer {
  try {
    const content = inflateRawSync(deflated ?? '');
    if (digestOfContent(content) === digest) return content;
  } catch {} // Reported below.
  throw new StorageError("A file's content on the cluster is missing or damaged.");
}

export function createContentStore(
  { query }: Postgres,
  s3: ClusterConfig['s3'],
  httpFetch: typeof fetch,
): ContentStore {
  const known = new Map<string, Set<string>>();
  const requestObject = createObjectStore(s3, httpFetch);
  function markKnown(tree: string, digest: string): void {
    const digests = known.get(tree) ?? new Set<string>();
    known.set(tree, digests.add(digest));
  }
  return {
    markKnown,
    isKnown: (tree, digest) => known.get(tree)?.has(digest) ?? false,
    forget(tree) {
      known.delete(tree);
    },

    async put(tree, contents) {
      const all = [...contents];
      if (s3) await Promise.all(all.map(([digest, deflated]) => requestObject('PUT', `${tree}/${digest}`, deflated)));
      // Each content is a parameter of its own, since `pg` would send an array of buffers as hex.
      const rows = all.map((_, index) => `($1, $${2 * index + 2}, $${2 * index + 3}::bytea)`);
      const values = all.flatMap(([digest, deflated]) => [digest, s3 ? null : deflated]);
      if (rows.length)
        await query(`INSERT INTO contents VALUES ${rows.join()} ON CONFLICT DO NOTHING`, tree, ...values);
      for (const [digest] of all) markKnown(tree, digest);
    },

    async get(tree, digests) {
      if (!digests.length) return new Map();
      const rows = await query<{ digest: string; deflated: Buffer | null }>(
        'SELECT digest, deflated FROM contents WHERE tree = $1 AND digest = ANY($2)',
        tree,
        digests,
      );
      const loaded = rows.map(
        async ({ digest, deflated }) =>
          [digest, deflated ?? (await requestObject('GET', `${tree}/${digest}`))] as const,
      );
      return new Map(await Promise.all(loaded));
    },

    async remove(tree, digests) {
      await Promise.all(digests.map((digest) => requestObject('DELETE', `${tree}/${digest}`)));
    },
  };
}

/** Gathers contents, and stores them a few megabytes at a time. `check` is called before anything is stored. */
export function createUploader(contents: ContentStore, tree: string, check: () => Promise<unknown>) {
  const batch = new Map<string, Buffer>();
  let bytes = 0;
  async function flush(): Promise<void> {
    if (!batch.size) return;
    await check();
    await contents.put(tree, batch);
    batch.clear();
    bytes = 0;
  }
  async function add(digest: string, deflate: () => Buffer): Promise<void> {
    if (contents.isKnown(tree, digest) || batch.has(digest)) return;
    const deflated = deflate();
    batch.set(digest, deflated);
    bytes += deflated.length;
    if (bytes > BATCH_LIMITS.bytes || batch.size >= BATCH_LIMITS.files) await flush();
  }
  return { add, flush };
}
