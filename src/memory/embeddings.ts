// Ranking passages by meaning, with an OpenAI-compatible endpoint or a model on this machine.
import * as z from 'zod';
import { oneLine } from '../util/text.ts';
import type { Scores } from './search.ts';
import type { Catalogue } from './search-index.ts';
import { PASSAGES } from './tables.ts';

const AT_ONCE = 16;
const REQUEST_MS = 20_000;

export interface Embedder {
  /** Vectors of one name can be compared. */
  name: string;
  embed(texts: string[]): Promise<number[][]>;
}

const reply = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

export const remoteEmbedder = (model: string, url: string, key: string | undefined, http: typeof fetch): Embedder => ({
  name: `${model} ${url}`,
  async embed(input) {
    const response = await http(`${url.replace(/\/$/, '')}/embeddings`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, input, encoding_format: 'float' }),
      signal: AbortSignal.timeout(REQUEST_MS),
    });
    if (!response.ok) throw new Error(`${url} answered ${response.status}: ${oneLine(await response.text(), 200)}`);
    const { data } = reply.safeParse(await response.json());
    if (data?.data.length !== input.length) throw new Error(`${url} did not answer with one embedding for each text`);
    return data.data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  },
});

function unit(vector: number[] = []): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return Float32Array.from(vector, (value) => value / length);
}

const passagesIn = (catalogue: Catalogue): string =>
  `entries CROSS JOIN passages ON passages.id BETWEEN entries.id * ${PASSAGES} AND (entries.id + 1) * ${PASSAGES} - 1
   LEFT JOIN vectors ON model = ? AND vectors.digest = passages.digest WHERE ${catalogue.inUse()}`;

/** Embed the passages that have no vector yet, for up to `ms`. Returns how many are left. */
export async function embedMissing(catalogue: Catalogue, { name, embed }: Embedder, ms = Infinity): Promise<number> {
  const { database } = catalogue;
  const missing = database.query<{ digest: string; text: string }>(
    `SELECT DISTINCT passages.digest, text FROM ${passagesIn(catalogue)} AND vector IS NULL`,
    name,
  );
  for (const deadline = performance.now() + ms; missing.length && performance.now() < deadline; ) {
    const batch = missing.splice(-AT_ONCE);
    const vectors = await embed(batch.map(({ text }) => text || ' '));
    database.transaction(() => {
      for (const [index, { digest }] of batch.entries())
        database.query(
          'INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)',
          name,
          digest,
          new Uint8Array(unit(vectors[index]).buffer),
        );
    });
  }
  return missing.length;
}

/** Best first. Models differ in how alike they find unrelated texts, so a score is the lead over the average. */
export async function byMeaning(catalogue: Catalogue, { name, embed }: Embedder, query: string): Promise<Scores> {
  const wanted = unit((await embed([query]))[0]);
  const rows = catalogue.database.query<{ id: number; vector: Uint8Array }>(
    `SELECT passages.id, vector FROM ${passagesIn(catalogue)} AND vector IS NOT NULL`,
    name,
  );
  const scores = rows.map(({ id, vector }): [number, number] => {
    const values = new Float32Array(vector.slice().buffer);
    let product = 0;
    for (let index = 0; index < values.length; index++) product += (values[index] ?? 0) * (wanted[index] ?? 0);
    return [id, product];
  });
  const average = scores.length > 1 ? scores.reduce((sum, [, score]) => sum + score, 0) / scores.length : 0;
  return scores
    .flatMap(([id, score]): [number, number][] => (score > average ? [[id, score - average]] : []))
    .sort(([, a], [, b]) => b - a);
}
