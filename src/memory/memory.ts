// Long-term memory as one project sees it, and its settings.
import * as z from 'zod';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { byMeaning, type Embedder, embedMissing, remoteEmbedder } from './embeddings.ts';
import { onnxEmbedder } from './onnx.ts';
import { type Hit, type Query, type Scores, search } from './search.ts';
import { type Catalogue, openCatalogue } from './search-index.ts';
import { type Place, type Shelves, shelvesAt } from './store.ts';

/** How long a search spends on passages that have no embedding yet. */
const CATCH_UP_MS = 10_000;

export const memorySettings = {
  sharedMemory: z
    .string()
    .min(1)
    .optional()
    .meta({ placeholder: 'FOLDER', description: "a folder of the repository for the team's memory" }),
  embeddingModel: z.string().min(1).optional().meta({
    placeholder: 'NAME',
    description: "the endpoint's embedding model; without one, OWNER/NAME or the folder of an ONNX model",
  }),
  embeddingUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .meta({ placeholder: 'URL', description: 'an OpenAI-compatible endpoint for embeddings, ending in /v1' }),
  lessons: z
    .int()
    .min(0)
    .max(10)
    .default(3)
    .meta({ placeholder: 'N', description: 'the most lessons to draw from a run; 0 asks for none' }),
};
export type MemorySettings = Partial<z.infer<z.ZodObject<typeof memorySettings>>>;

export interface Memory extends Shelves {
  /** Whether there is anything to find. It needs no index. */
  exists(): boolean;
  /** Opened on first use. */
  catalogue(): Catalogue;
  embedder?: Embedder;
  /** `note` says why the ranking is by words alone, although there should be embeddings. */
  search(query: Query): Promise<{ hits: Hit[]; note?: string }>;
  close(): void;
}

export function openMemory(
  place: Omit<Place, 'shared'>,
  { sharedMemory, embeddingModel: model, embeddingUrl: url }: MemorySettings,
  http: typeof fetch,
): Memory {
  const shelves = shelvesAt({ ...place, shared: sharedMemory });
  function embedderOf(name: string): Embedder {
    if (!url) return onnxEmbedder(place.downloads ?? place.home, name);
    const usual = url.startsWith('https://api.openai.com/') ? place.env.OPENAI_API_KEY : undefined;
    return remoteEmbedder(name, url, place.env.EMBEDDING_API_KEY ?? usual, http);
  }
  const embedder = model ? embedderOf(model) : undefined;
  let opened: Catalogue | undefined;
  function catalogue(): Catalogue {
    opened ??= openCatalogue(shelves);
    return opened;
  }

  async function meaningOf(query: string | undefined): Promise<{ scores?: Scores; note?: string }> {
    if (!embedder || !query) return {};
    try {
      const left = await embedMissing(catalogue(), embedder, CATCH_UP_MS);
      const note = left ? `${left} passages have no embedding yet. "longrein memory index" makes them all.` : undefined;
      return { scores: await byMeaning(catalogue(), embedder, place.mask(query)), note };
    } catch (error) {
      return { note: `Ranked by words alone, for the embeddings failed: ${messageOf(error)}` };
    }
  }

  return {
    ...shelves,
    catalogue,
    embedder,
    exists: () => [...shelves.roots().values()].some((root) => statOf(root)),
    async search(query) {
      await catalogue().follow();
      const { scores, note } = await meaningOf(query.query);
      return { hits: search(catalogue(), query, scores), note };
    },
    close: () => opened?.close(),
  };
}
