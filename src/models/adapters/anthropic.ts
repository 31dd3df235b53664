// The adapter for Anthropic's Messages API.

import { createAnthropic } from '@ai-sdk/anthropic';
import {
  type AdapterOptions,
  addProviderOptions,
  cacheBreakpoints,
  createSdkFetch,
  NO_KEY,
  type ProviderAdapter,
} from '../adapter.ts';
import { anthropicReplies } from '../replies/anthropic.ts';
import { normalizeTo } from '../replies/normalize.ts';
import { claudeOptions } from './claude.ts';

export function createAdapter(options: AdapterOptions): ProviderAdapter {
  const { name, baseUrl, key = NO_KEY, isBearerToken, send } = options;
  const credentials = isBearerToken ? { authToken: key } : { apiKey: key };
  return {
    model: createAnthropic({
      baseURL: baseUrl,
      ...credentials,
      fetch: createSdkFetch(send, normalizeTo(anthropicReplies)),
    })(name),
    supportsImagesInToolResults: true,
    prepare(messages, request, parameters) {
      for (const message of cacheBreakpoints(messages))
        addProviderOptions(message, 'anthropic', { cacheControl: { type: 'ephemeral' } });
      const { maxOutputTokens, thinking, effort } = claudeOptions(options, request, parameters);
      return { maxOutputTokens, providerOptions: { anthropic: { thinking, effort } } };
    },
  };
}
