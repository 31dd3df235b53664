// Chat Completions, and the habits of the servers that speak it.
import { createOpenAICompatible, type MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3Message, LanguageModelV3Usage } from '@ai-sdk/provider';
import * as z from 'zod';
import { isObject, type JsonObject } from '../../core/json.ts';
import { addOptions, cachePoints, type Dialect, type DialectOptions } from '../dialect.ts';

/** Options under this name are copied into the request as they are. */
const WIRE = 'openaiCompatible';

export function dialect(options: DialectOptions): Dialect {
  const { name, provider, providerName, baseUrl, key, fetch, window, effort } = options;
  const isOpenRouter = providerName === 'openrouter';
  const isClaude = isOpenRouter && name.startsWith('anthropic/');
  // A small model that starts repeating itself would go on until the window is full.
  const maxOutputTokens =
    options.maxOutputTokens ?? (provider.free ? Math.min(16_384, Math.floor(window / 5)) : undefined);
  const create = createOpenAICompatible({
    name: 'chat',
    baseURL: baseUrl,
    apiKey: key,
    fetch,
    includeUsage: true,
    convertUsage,
    metadataExtractor: isOpenRouter ? reasoningDetails : undefined,
  });
  return {
    model: create(name),
    takesImagesInResults: false,
    bindsReasoning: isClaude,
    prepare(messages) {
      for (const message of messages) if (message.role === 'assistant') replayReasoning(message, options);
      if (isClaude) for (const message of cachePoints(messages)) markCache(message);
      const chat = effort && (isOpenRouter ? { reasoning: { effort } } : { reasoningEffort: effort });
      return { maxOutputTokens, providerOptions: { chat: { ...chat } } };
    },
  };
}

function replayReasoning(message: LanguageModelV3Message & { role: 'assistant' }, { provider }: DialectOptions): void {
  if (provider.needsReasoningField) {
    const reasoning_content = message.content.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
    addOptions(message, WIRE, { reasoning_content });
  }
  for (const part of message.content) {
    const { thoughtSignature } = part.providerOptions?.chat ?? {};
    if (thoughtSignature) addOptions(part, 'google', { thoughtSignature });
    const { reasoning_details } = part.providerOptions?.reply ?? {};
    if (reasoning_details) addOptions(message, WIRE, { reasoning_details, reasoning_content: undefined });
  }
}

function markCache(message: LanguageModelV3Message): void {
  const marked = (text: string): object => ({
    content: [{ type: 'text', text, cache_control: { type: 'ephemeral' } }],
  });
  if (message.role === 'system') {
    addOptions(message, WIRE, marked(message.content));
    return;
  }
  const part = message.content.at(-1);
  if (part?.type === 'text' && message.content.length === 1) addOptions(part, WIRE, marked(part.text));
  if (part?.type === 'tool-result' && 'value' in part.output) addOptions(part, WIRE, marked(String(part.output.value)));
}

const tokens = z.number().optional().catch(undefined);
const chatUsage = z
  .object({
    prompt_tokens: tokens,
    completion_tokens: tokens,
    prompt_cache_hit_tokens: tokens,
    cached_tokens: tokens,
    prompt_tokens_details: z.object({ cached_tokens: tokens, cache_write_tokens: tokens }).nullish(),
  })
  .catch({});

/** DeepSeek and Moonshot each have a name of their own for cached tokens. */
function convertUsage(raw: unknown): LanguageModelV3Usage {
  const { prompt_tokens_details: details, ...usage } = chatUsage.parse(raw);
  const cacheRead = details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens;
  return {
    inputTokens: { total: usage.prompt_tokens, noCache: undefined, cacheRead, cacheWrite: details?.cache_write_tokens },
    outputTokens: { total: usage.completion_tokens, text: undefined, reasoning: undefined },
  };
}

const detailsChunk = z.object({
  choices: z.array(z.object({ delta: z.object({ reasoning_details: z.array(z.unknown()) }) })),
});

/** OpenRouter streams signed reasoning in fragments, and wants the whole back with the reply. */
const reasoningDetails: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JsonObject[] = [];
    return {
      processChunk(chunk) {
        const fragments = detailsChunk.safeParse(chunk).data?.choices[0]?.delta.reasoning_details ?? [];
        for (const fragment of fragments.filter(isObject)) {
          const last = details.at(-1);
          const field = fragment.type === 'reasoning.summary' ? 'summary' : 'text';
          const continues =
            last && last.type === fragment.type && last.index === fragment.index && !('data' in fragment);
          if (!continues) details.push({ ...fragment });
          else
            Object.assign(last, fragment.signature && { signature: fragment.signature }, {
              [field]: `${last[field] ?? ''}${fragment[field] ?? ''}`,
            });
        }
      },
      buildMetadata: () => (details.length ? { reply: { reasoning_details: details } } : undefined),
    };
  },
};
