// The adapter for Chat Completions, with the quirks of the servers that speak it.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Usage } from '@ai-sdk/provider';
import * as z from 'zod';
import {
  type AdapterOptions,
  addProviderOptions,
  cacheBreakpoints,
  type ProviderAdapter,
  renameReservedTools,
} from '../adapter.ts';
import { toSdkTool } from '../messages.ts';
import { PASS_THROUGH, reasoningDetailsExtractor, reasoningFieldExtractor, replayReasoning } from './chat-reasoning.ts';

export function createAdapter(options: AdapterOptions): ProviderAdapter {
  const { name, provider, providerName, baseUrl, key, fetch, window, effort } = options;
  const isOpenRouter = providerName === 'openrouter';
  const isClaude = isOpenRouter && name.startsWith('anthropic/');
  const reservesNames = /\bgrok-/.test(name) || (isOpenRouter && name.startsWith('openai/'));
  // A small model that starts repeating itself would go on until the context window is full.
  const maxOutputTokens =
    options.maxOutputTokens ?? (provider.free ? Math.min(16_384, Math.floor(window / 5)) : undefined);
  const createModel = createOpenAICompatible({
    name: 'chat',
    baseURL: baseUrl,
    apiKey: key,
    fetch,
    includeUsage: true,
    convertUsage,
    metadataExtractor: isOpenRouter ? reasoningDetailsExtractor : reasoningFieldExtractor,
  });
  return {
    model: createModel(name),
    supportsImagesInToolResults: false,
    bindsReasoningToHistory: isClaude,
    prepare(messages, { tools }) {
      for (const message of messages) if (message.role === 'assistant') replayReasoning(message, options);
      if (isClaude) for (const message of cacheBreakpoints(messages)) addCacheBreakpoint(message);
      const callOptions: Partial<LanguageModelV3CallOptions> = { maxOutputTokens, providerOptions: { chat: {} } };
      if (effort) {
        callOptions.providerOptions = { chat: isOpenRouter ? { reasoning: { effort } } : { reasoningEffort: effort } };
      }
      if (reservesNames) callOptions.tools = renameReservedTools(tools, messages).map(toSdkTool);
      return callOptions;
    },
  };
}

/** Adds a prompt-cache breakpoint in the form that OpenRouter passes on to Anthropic. */
function addCacheBreakpoint(message: LanguageModelV3Message): void {
  const cachedText = (text: string): object => ({
    content: [{ type: 'text', text, cache_control: { type: 'ephemeral' } }],
  });
  if (message.role === 'system') {
    addProviderOptions(message, PASS_THROUGH, cachedText(message.content));
    return;
  }
  const part = message.content.at(-1);
  if (part?.type === 'text' && message.content.length === 1)
    addProviderOptions(part, PASS_THROUGH, cachedText(part.text));
  if (part?.type === 'tool-result' && 'value' in part.output)
    addProviderOptions(part, PASS_THROUGH, cachedText(String(part.output.value)));
}

const tokenCount = z.number().optional().catch(undefined);
const chatUsage = z
  .object({
    prompt_tokens: tokenCount,
    completion_tokens: tokenCount,
    prompt_cache_hit_tokens: tokenCount,
    cached_tokens: tokenCount,
    prompt_tokens_details: z.object({ cached_tokens: tokenCount, cache_write_tokens: tokenCount }).nullish(),
  })
  .catch({});

/** DeepSeek and Moonshot each report cached tokens under a name of their own. */
function convertUsage(raw: unknown): LanguageModelV3Usage {
  const { prompt_tokens_details: details, ...usage } = chatUsage.parse(raw);
  const cacheRead = details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens;
  return {
    inputTokens: { total: usage.prompt_tokens, noCache: undefined, cacheRead, cacheWrite: details?.cache_write_tokens },
    outputTokens: { total: usage.completion_tokens, text: undefined, reasoning: undefined },
  };
}
