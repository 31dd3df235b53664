// Anthropic's Messages API.
import { createAnthropic } from '@ai-sdk/anthropic';
import { addOptions, cachePoints, type DialectOptions, type ProviderAdapter, THINKING_BUDGET } from '../adapter.ts';

/** Claude 4.5 and older think within a budget; later models take an effort. */
const TAKES_A_BUDGET = /claude-(?:3|\w+-4(?:-[015])?(?:-\d{8})?$)/;
const THINKS_UNASKED = /claude-[a-z]+-[5-9](?:-|$)/;

export function dialect({
  name,
  baseUrl,
  key,
  fetch,
  window,
  effort,
  maxOutputTokens,
}: DialectOptions): ProviderAdapter {
  // Thinking that is not shown streams nothing, and a long thought would be taken for a stall.
  const adaptive = { thinking: { type: 'adaptive', display: 'summarized' }, effort };
  const thinking = TAKES_A_BUDGET.test(name)
    ? effort && { thinking: { type: 'enabled', budgetTokens: THINKING_BUDGET[effort] } }
    : (effort || THINKS_UNASKED.test(name)) && adaptive;
  return {
    model: createAnthropic({ baseURL: baseUrl, apiKey: key, fetch })(name),
    takesImagesInResults: true,
    bindsReasoning: true,
    prepare(messages) {
      for (const message of cachePoints(messages))
        addOptions(message, 'anthropic', { cacheControl: { type: 'ephemeral' } });
      return {
        maxOutputTokens: maxOutputTokens ?? Math.min(32_000, Math.floor(window / 5)),
        providerOptions: { anthropic: { ...thinking } },
      };
    },
  };
}
