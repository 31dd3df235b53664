// The contents of a tree's files, each once, by its digest: in Postgres, or in an S3-compatible store with Postgres as the index.

import { setTimeout as sleep } from 'node:timers/promises';
import { inflateRawSync } from 'node:zlib';
import { AwsClient } from 'aws4fetch';
import pLimit from 'p-limit';
import { messageOf, StorageError } from '../../../../src/util/errors.ts';
import { digestOfContent } from '../../../../src/workspace/snapshots/store.ts';
import type { Config } from '../config.ts';
import type { Postgres } from '../postgres/connection.ts';

const [AT_ONCE, REQUEST_MS, MOST_TRIES] = [8, 300_000, 8];

/** They are deflated, as in the store of snapshots. */
export interface Contents {
  /** Whether this process has stored it or seen it named. */
  isKnown(tree: string, digest: string): boolean;
  note(tree: string, digest: string): void;
  forget(tree: string): void;
  put(tree: string, contents: Map<string, Buffer>): Promise<void>;
  get(tree: string, digests: string[]): Promise<Map<string, Buffer>>;
  /** From the object store. */
  remove(tree: string, digests: string[]): Promise<void>;
}

/** None, unless the thing is a file. */
export const digestIn = (thing: string | null | undefined): string[] =>
  thing?.startsWith('file ') ? thing.split(' ').slice(2, 3) : [];

export function inflated(digest: string, deflated: Buffer | undefined): Buffer {
  try {
    const content = inflateRawSync(deflated ?? '');
    if (digestOfContent(content) === digest) return content;
  } catch {} // Reported below.
  throw new StorageError("A file's content on the cluster is missing or damaged.");
}

function objectStore(s3: Config['s3'], send: typeof fetch) {
  const limit = pLimit(AT_ONCE);
  const signer = s3 && new AwsClient({ ...s3, service: 's3' });
  async function request(method: string, key: string, body?: Buffer): Promise<Buffer> {
    if (!signer) throw new StorageError("This run's files are in an object store. Add its s3 section to cluster.yaml.");
    for (let tries = 1; ; await sleep(100 * 2 ** tries++)) {
      const { url, headers } = await signer.sign(`${s3.url}/${key}`, { method });
      const options = { method, body, headers: Object.fromEntries(headers), signal: AbortSignal.timeout(REQUEST_MS) };
      const { status, bytes } = await send(url, options)
        .then(async (response) => ({ status: response.status, bytes: Buffer.from(await response.arrayBuffer()) }))
        .catch((error) => ({ status: 0, bytes: Buffer.from(messageOf(error.cause ?? error)) }));
      if (status >= 200 && status < 300) return bytes;
      const why = status ? `HTTP ${status} ${/<Code>(\w+)/.exec(String(bytes))?.[1] ?? ''}`.trim() : bytes;
      if (tries >= MOST_TRIES || (status && status < 500 && status !== 429))
        throw new StorageError(
          `The object store at ${s3.url} cannot be used: ${why}. Look at it, and at cluster.yaml.`,
        );
    }
  }
  return (...args: Parameters<typeof request>) => limit(() => request(...args));
}

export function contentsIn({ query }: Postgres, s3: Config['s3'], send: typeof fetch): Contents {
  const known = new Map<string, Set<string>>();
  const store = objectStore(s3, send);
  const note: Contents['note'] = (tree, digest) =>
    void known.set(tree, (known.get(tree) ?? new Set<string>()).add(digest));
  return {
    note,
    isKnown: (tree, digest) => known.get(tree)?.has(digest) ?? false,
    forget: (tree) => void known.delete(tree),

    async put(tree, contents) {
      const all = [...contents];
      if (s3) await Promise.all(all.map(([digest, deflated]) => store('PUT', `${tree}/${digest}`, deflated)));
      // An array of bytes would be sent as hex.
      const rows = all.map((_, index) => `($1, $${2 * index + 2}, $${2 * index + 3}::bytea)`);
      const values = all.flatMap(([digest, deflated]) => [digest, s3 ? null : deflated]);
      if (rows.length)
        await query(`INSERT INTO contents VALUES ${rows.join()} ON CONFLICT DO NOTHING`, tree, ...values);
      for (const [digest] of all) note(tree, digest);
    },

    async get(tree, digests) {
      if (!digests.length) return new Map();
      const rows = await query<{ digest: string; deflated: Buffer | null }>(
        'SELECT digest, deflated FROM contents WHERE tree = $1 AND digest = ANY($2)',
        tree,
        digests,
      );
      const whole = rows.map(
        async ({ digest, deflated }) => [digest, deflated ?? (await store('GET', `${tree}/${digest}`))] as const,
      );
      return new Map(await Promise.all(whole));
    },

    remove: async (tree, digests) =>
      void (await Promise.all(digests.map((digest) => store('DELETE', `${tree}/${digest}`)))),
  };
}

/** Gathers contents, and stores them a few megabytes at a time. `check` is called before anything is stored. */
export function uploadTo(contents: Contents, tree: string, check: () => Promise<unknown>) {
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
    if (bytes > BATCH.bytes || batch.size >= BATCH.files) await flush();
  }
  return { add, flush };
}

export const BATCH = { bytes: 8e6, files: 500 };
