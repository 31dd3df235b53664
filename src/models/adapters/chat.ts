// The adapter for Chat Completions, with the quirks of the servers that speak it.

import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider';
import {
  type AdapterOptions,
  addProviderOptions,
  cacheBreakpoints,
  createSdkFetch,
  type ProviderAdapter,
  renameReservedTools,
} from '../adapter.ts';
import { toSdkTool } from '../messages.ts';
import { chatReplies } from '../replies/chat.ts';
import { normalizeTo } from '../replies/normalize.ts';
import { convertUsage } from '../replies/usage.ts';
import { PASS_THROUGH, reasoningDetailsExtractor, reasoningFieldExtractor, replayReasoning } from './chat-reasoning.ts';

export function createAdapter(options: AdapterOptions): ProviderAdapter {
  const { name, provider, providerName, baseUrl, key, send, window } = options;
  const isOpenRouter = providerName === 'openrouter';
  const isClaude = isOpenRouter && name.startsWith('anthropic/');
  const reservesNames = /\bgrok-/.test(name) || (isOpenRouter && name.startsWith('openai/'));
  // A small model that starts repeating itself would go on until the context window is full.
  const defaultOutputLimit = provider.free ? Math.min(16_384, Math.floor(window / 5)) : undefined;
  let asksForUsage = true;
  const createModel = createOpenAICompatible({
    name: 'chat',
    baseURL: baseUrl,
    apiKey: key,
    fetch: createSdkFetch(send, normalizeTo(chatReplies)),
    includeUsage: true,
    transformRequestBody: (body) => (asksForUsage ? body : { ...body, stream_options: undefined }),
    convertUsage,
    metadataExtractor: isOpenRouter ? reasoningDetailsExtractor : reasoningFieldExtractor,
  });
  return {
    model: createModel(name),
    supportsImagesInToolResults: false,
    prepare(messages, { tools }, { effort, maxOutputTokens = defaultOutputLimit, usesMaxCompletionTokens, refused }) {
      asksForUsage = !refused.includes('stream-usage');
      for (const message of messages) if (message.role === 'assistant') replayReasoning(message, options);
      if (isClaude) for (const message of cacheBreakpoints(messages)) addCacheBreakpoint(message);
      const callOptions: Partial<LanguageModelV3CallOptions> = { maxOutputTokens, providerOptions: { chat: {} } };
      if (effort) {
        callOptions.providerOptions = { chat: isOpenRouter ? { reasoning: { effort } } : { reasoningEffort: effort } };
      }
      if (usesMaxCompletionTokens) {
        callOptions.maxOutputTokens = undefined;
        addProviderOptions(callOptions, 'chat', { max_completion_tokens: maxOutputTokens });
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
