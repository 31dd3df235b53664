// The adapter for Anthropic's Messages API.

import { createAnthropic } from '@ai-sdk/anthropic';
import type { JsonObject } from '../../util/json.ts';
import {
  type AdapterOptions,
  addProviderOptions,
  cacheBreakpoints,
  type ProviderAdapter,
  THINKING_BUDGET,
} from '../adapter.ts';

/** Claude 4.5 and older take a thinking budget in tokens. Later models take an effort. */
const TAKES_THINKING_BUDGET = /claude-(?:3|\w+-4(?:-[015])?(?:-\d{8})?$)/;
const THINKS_BY_DEFAULT = /claude-[a-z]+-[5-9](?:-|$)/;

function thinkingOptions({ name, effort }: AdapterOptions): JsonObject {
  if (TAKES_THINKING_BUDGET.test(name)) {
    return effort ? { thinking: { type: 'enabled', budgetTokens: THINKING_BUDGET[effort] } } : {};
  }
  if (!effort && !THINKS_BY_DEFAULT.test(name)) return {};
  // Hidden thinking streams nothing, so a long thought would look like a stall. Summaries keep the stream alive.
  return { thinking: { type: 'adaptive', display: 'summarized' }, effort };
}

export function createAdapter(options: AdapterOptions): ProviderAdapter {
  const { name, baseUrl, key, fetch, window, maxOutputTokens } = options;
  return {
    model: createAnthropic({ baseURL: baseUrl, apiKey: key, fetch })(name),
    supportsImagesInToolResults: true,
    bindsReasoningToHistory: true,
    prepare(messages) {
      for (const message of cacheBreakpoints(messages))
        addProviderOptions(message, 'anthropic', { cacheControl: { type: 'ephemeral' } });
      return {
        maxOutputTokens: maxOutputTokens ?? Math.min(32_000, Math.floor(window / 5)),
        providerOptions: { anthropic: thinkingOptions(options) },
      };
    },
  };
}
