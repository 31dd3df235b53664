// Semantic search: embeds passages with an OpenAI-compatible endpoint or a local model, and ranks them by similarity.
import * as z from 'zod';
import { oneLine } from '../util/text.ts';
import type { PassageScores } from './search.ts';
import type { MemoryIndex } from './search-index.ts';
import { MAX_PASSAGES_PER_ENTRY } from './tables.ts';

const BATCH_SIZE = 16;
const REQUEST_TIMEOUT_MS = 20_000;

export interface Embedder {
  /** Identifies the model. Only vectors that were stored under the same name are comparable. */
  name: string;
  embed(texts: string[]): Promise<number[][]>;
}

const responseSchema = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

export const createRemoteEmbedder = (
  model: string,
  url: string,
  key: string | undefined,
  http: typeof fetch,
): Embedder => ({
  name: `${model} ${url}`,
  async embed(input) {
    const headers: Record<string, string> = { 'content-type': 'application/json' };
    if (key) headers.authorization = `Bearer ${key}`;
    const response = await http(`${url.replace(/\/$/, '')}/embeddings`, {
      method: 'POST',
      headers,
      body: JSON.stringify({ model, input, encoding_format: 'float' }),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    if (!response.ok) throw new Error(`${url} answered ${response.status}: ${oneLine(await response.text(), 200)}`);
    const { data } = responseSchema.safeParse(await response.json());
    if (data?.data.length !== input.length) throw new Error(`${url} did not answer with one embedding for each text`);
    return data.data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  },
});

function normalize(vector: number[] = []): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return Float32Array.from(vector, (value) => value / length);
}

/**
 * The FROM and WHERE clauses for the passages of active entries, with their vectors. Its parameter is the embedder's
 * name.
 */
const activePassagesSql = (searchIndex: MemoryIndex): string =>
  `entries CROSS JOIN passages ON passages.id BETWEEN entries.id * ${MAX_PASSAGES_PER_ENTRY} AND (entries.id + 1) * ${MAX_PASSAGES_PER_ENTRY} - 1
   LEFT JOIN vectors ON model = ? AND vectors.digest = passages.digest WHERE ${searchIndex.activeCondition()}`;

/** Embeds the passages that have no vector yet, for up to `timeLimitMs`. Returns how many are left. */
export async function embedMissing(
  searchIndex: MemoryIndex,
  { name, embed }: Embedder,
  timeLimitMs = Infinity,
): Promise<number> {
  const { database } = searchIndex;
  const missing = database.query<{ digest: string; text: string }>(
    `SELECT DISTINCT passages.digest, text FROM ${activePassagesSql(searchIndex)} AND vector IS NULL`,
    name,
  );
  const deadline = performance.now() + timeLimitMs;
  while (missing.length && performance.now() < deadline) {
    const batch = missing.splice(-BATCH_SIZE);
    const vectors = await embed(batch.map(({ text }) => text || ' '));
    database.transaction(() => {
      for (const [index, { digest }] of batch.entries())
        database.query(
          'INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)',
          name,
          digest,
          new Uint8Array(normalize(vectors[index]).buffer),
        );
    });
  }
  return missing.length;
}

/**
 * Returns the passages that are more similar to the query than average, best first. Models differ in how similar they
 * find unrelated texts, so a score is the cosine similarity minus the average.
 */
export async function rankBySimilarity(
  searchIndex: MemoryIndex,
  { name, embed }: Embedder,
  query: string,
): Promise<PassageScores> {
  const queryVector = normalize((await embed([query]))[0]);
  const rows = searchIndex.database.query<{ id: number; vector: Uint8Array }>(
    `SELECT passages.id, vector FROM ${activePassagesSql(searchIndex)} AND vector IS NOT NULL`,
    name,
  );
  const scores = rows.map(({ id, vector }): [number, number] => {
    const values = new Float32Array(vector.slice().buffer);
    let dotProduct = 0;
    for (let index = 0; index < values.length; index++) dotProduct += (values[index] ?? 0) * (queryVector[index] ?? 0);
    return [id, dotProduct];
  });
  const average = scores.length > 1 ? scores.reduce((sum, [, score]) => sum + score, 0) / scores.length : 0;
  return scores
    .filter(([, score]) => score > average)
    .map(([id, score]): [number, number] => [id, score - average])
    .sort(([, a], [, b]) => b - a);
}
