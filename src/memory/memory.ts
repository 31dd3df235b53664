// Opens long-term memory for one project: the files (store.ts), their index (search-index.ts) and search. Also its
// settings.
import * as z from 'zod';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { createRemoteEmbedder, type Embedder, embedMissing, rankBySimilarity } from './embeddings.ts';
import { createOnnxEmbedder } from './onnx.ts';
import { type MemoryHit, type MemoryQuery, type PassageScores, searchEntries } from './search.ts';
import { type MemoryIndex, openMemoryIndex } from './search-index.ts';
import { type MemoryLocation, type MemoryStore, openStore } from './store.ts';

/** How long a search spends on passages that have no embedding yet. */
const EMBED_ON_SEARCH_MS = 10_000;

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

export interface Memory extends MemoryStore {
  /** Whether any scope has a directory. This does not open the index. */
  exists(): boolean;
  /** The search index, which is opened on first use. */
  searchIndex(): MemoryIndex;
  embedder?: Embedder;
  /** Updates the index first. `note` tells the user when embeddings are configured but failed or are incomplete. */
  search(query: MemoryQuery): Promise<{ hits: MemoryHit[]; note?: string }>;
  close(): void;
}

export function openMemory(
  location: Omit<MemoryLocation, 'shared'>,
  { sharedMemory, embeddingModel: model, embeddingUrl: url }: MemorySettings,
  http: typeof fetch,
): Memory {
  const store = openStore({ ...location, shared: sharedMemory });
  function createEmbedder(name: string): Embedder {
    if (!url) return createOnnxEmbedder(location.downloads ?? location.home, name);
    const openAiKey = url.startsWith('https://api.openai.com/') ? location.env.OPENAI_API_KEY : undefined;
    return createRemoteEmbedder(name, url, location.env.EMBEDDING_API_KEY ?? openAiKey, http);
  }
  const embedder = model ? createEmbedder(model) : undefined;
  let opened: MemoryIndex | undefined;
  function searchIndex(): MemoryIndex {
    opened ??= openMemoryIndex(store);
    return opened;
  }

  async function semanticScores(query: string | undefined): Promise<{ scores?: PassageScores; note?: string }> {
    if (!embedder || !query) return {};
    try {
      const left = await embedMissing(searchIndex(), embedder, EMBED_ON_SEARCH_MS);
      const note = left ? `${left} passages have no embedding yet. "longrein memory index" makes them all.` : undefined;
      return { scores: await rankBySimilarity(searchIndex(), embedder, location.mask(query)), note };
    } catch (error) {
      return { note: `Ranked by words alone, for the embeddings failed: ${messageOf(error)}` };
    }
  }

  return {
    ...store,
    searchIndex,
    embedder,
    exists: () => [...store.roots().values()].some((root) => statOf(root)),
    async search(query) {
      await searchIndex().sync();
      const { scores, note } = await semanticScores(query.query);
      return { hits: searchEntries(searchIndex(), query, scores), note };
    },
    close: () => opened?.close(),
  };
}
