// OpenAI's Responses API. Nothing is stored with OpenAI, so reasoning travels in each request, encrypted.
import { createOpenAI } from '@ai-sdk/openai';
import { type DialectOptions, type ProviderAdapter, withoutReservedNames } from '../adapter.ts';
import { sdkTool } from '../messages.ts';

export function dialect({ name, baseUrl, key, fetch, effort, maxOutputTokens }: DialectOptions): ProviderAdapter {
  return {
    model: createOpenAI({ baseURL: baseUrl, apiKey: key, fetch }).responses(name),
    takesImagesInResults: true,
    prepare: (messages, { run, tools }) => ({
      // Left unsaid, strictness is assumed, and makes every optional argument required.
      tools: withoutReservedNames(tools, messages).map((tool) => ({ ...sdkTool(tool), strict: false })),
      maxOutputTokens,
      providerOptions: { openai: { store: false, promptCacheKey: run, reasoningEffort: effort } },
    }),
  };
}
