// The adapter for OpenAI's Responses API. Nothing is stored at OpenAI, so each request carries the encrypted reasoning.
import { createOpenAI } from '@ai-sdk/openai';
import { type AdapterOptions, type ProviderAdapter, renameReservedTools } from '../adapter.ts';
import { toSdkTool } from '../messages.ts';

export function createAdapter({ name, baseUrl, key, fetch, effort, maxOutputTokens }: AdapterOptions): ProviderAdapter {
  return {
    model: createOpenAI({ baseURL: baseUrl, apiKey: key, fetch }).responses(name),
    supportsImagesInToolResults: true,
    prepare: (messages, { run, tools }) => ({
      // The API defaults to strict schemas, which would make every optional argument required.
      tools: renameReservedTools(tools, messages).map((tool) => ({ ...toSdkTool(tool), strict: false })),
      maxOutputTokens,
      providerOptions: { openai: { store: false, promptCacheKey: run, reasoningEffort: effort } },
    }),
  };
}
