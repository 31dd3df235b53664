// The adapter for OpenAI's Responses API. Nothing is stored at OpenAI, so each request carries the encrypted reasoning.

import { createOpenAI } from '@ai-sdk/openai';
import { type AdapterOptions, createSdkFetch, NO_KEY, type ProviderAdapter, renameReservedTools } from '../adapter.ts';
import { toSdkTool } from '../messages.ts';
import { normalizeTo } from '../replies/normalize.ts';
import { responsesReplies } from '../replies/responses.ts';

/** The SDK tells by such a name whether a model reasons. A deployment at Azure or a gateway can have any name. */
const OPENAI_NAME = /^(?:gpt-\d+(?:\.\d+)?o?|o\d+)(?:-|$)/;

export function createAdapter({ name, baseUrl, key = NO_KEY, send }: AdapterOptions): ProviderAdapter {
  return {
    model: createOpenAI({
      baseURL: baseUrl,
      apiKey: key,
      fetch: createSdkFetch(send, normalizeTo(responsesReplies)),
    }).responses(name),
    supportsImagesInToolResults: true,
    prepare(messages, { run, tools }, { effort, maxOutputTokens, refused }) {
      const mayReason = OPENAI_NAME.test(name) ? undefined : true;
      const openai = {
        store: false,
        promptCacheKey: run,
        forceReasoning: refused.includes('reasoning') ? false : mayReason,
        reasoningEffort: effort,
        // Hidden reasoning streams nothing, so a long thought would look like a stall.
        reasoningSummary: refused.includes('reasoning-summary') ? undefined : 'auto',
      };
      return {
        // The API defaults to strict schemas, which would make every optional argument required.
        tools: renameReservedTools(tools, messages).map((tool) => ({ ...toSdkTool(tool), strict: false })),
        maxOutputTokens,
        providerOptions: { openai },
      };
    },
  };
}
