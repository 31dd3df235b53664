// OpenAI's Responses API. Nothing is stored with OpenAI, so reasoning travels in each request, encrypted.
import { createOpenAI } from '@ai-sdk/openai';
import type { Dialect, DialectOptions } from '../dialect.ts';

export function dialect({ name, baseUrl, key, fetch, effort, maxOutputTokens }: DialectOptions): Dialect {
  return {
    model: createOpenAI({ baseURL: baseUrl, apiKey: key, fetch }).responses(name),
    takesImagesInResults: true,
    prepare: (_, run) => ({
      maxOutputTokens,
      providerOptions: { openai: { store: false, promptCacheKey: run, reasoningEffort: effort } },
    }),
  };
}
