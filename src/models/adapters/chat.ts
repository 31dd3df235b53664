// Chat Completions, and the habits of the servers that speak it.
import { createOpenAICompatible, type MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3Message, LanguageModelV3Usage } from '@ai-sdk/provider';
import * as z from 'zod';
import { isObject, type JsonObject } from '../../util/json.ts';
import {
  addOptions,
  cachePoints,
  type DialectOptions,
  type ProviderAdapter,
  withoutReservedNames,
} from '../adapter.ts';
import { sdkTool } from '../messages.ts';

/** Options under this name are copied into the request as they are. */
const WIRE = 'openaiCompatible';

export function dialect(options: DialectOptions): ProviderAdapter {
  const { name, provider, providerName, baseUrl, key, fetch, window, effort } = options;
  const isOpenRouter = providerName === 'openrouter';
  const isClaude = isOpenRouter && name.startsWith('anthropic/');
  const reservesNames = /\bgrok-/.test(name) || (isOpenRouter && name.startsWith('openai/'));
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
    metadataExtractor: isOpenRouter ? reasoningDetails : reasoningField,
  });
  return {
    model: create(name),
    takesImagesInResults: false,
    bindsReasoning: isClaude,
    prepare(messages, { tools }) {
      for (const message of messages) if (message.role === 'assistant') replayReasoning(message, options);
      if (isClaude) for (const message of cachePoints(messages)) markCache(message);
      const chat = effort && (isOpenRouter ? { reasoning: { effort } } : { reasoningEffort: effort });
      const renamed = reservesNames && { tools: withoutReservedNames(tools, messages).map(sdkTool) };
      return { ...renamed, maxOutputTokens, providerOptions: { chat: { ...chat } } };
    },
  };
}

function replayReasoning(message: LanguageModelV3Message & { role: 'assistant' }, options: DialectOptions): void {
  const text = message.content.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
  const { reasoning_details = [], field } =
    message.content.find((part) => part.providerOptions?.reply)?.providerOptions?.reply ?? {};
  // From text without its details OpenRouter would make a block that has no signature. DeepSeek needs even an empty list.
  if (options.providerName === 'openrouter')
    addOptions(message, WIRE, { reasoning_details, reasoning_content: undefined });
  else if (field === 'reasoning') addOptions(message, WIRE, { reasoning: text, reasoning_content: undefined });
  else if (options.provider.needsReasoningField) addOptions(message, WIRE, { reasoning_content: text });
  for (const part of message.content) {
    const { thoughtSignature } = part.providerOptions?.chat ?? {};
    if (thoughtSignature) addOptions(part, 'google', { thoughtSignature });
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

function deltaOf(chunk: unknown): JsonObject {
  const choice = isObject(chunk) && Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
  return isObject(choice) && isObject(choice.delta) ? choice.delta : {};
}

/**
 * Reasoning goes back in the field that it came in. Where that is `reasoning`, Ollama and vLLM ignore the SDK's
 * `reasoning_content`, and Groq and Cerebras reject it.
 */
const reasoningField: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    let isPlain = false;
    return {
      processChunk(chunk) {
        const { reasoning, reasoning_content } = deltaOf(chunk);
        if (reasoning && !reasoning_content) isPlain = true;
      },
      buildMetadata: () => (isPlain ? { reply: { field: 'reasoning' } } : undefined),
    };
  },
};

/** Claude and Gemini reject a text of theirs that comes back without a signature. */
const isAccepted = ({ type, format, signature }: JsonObject): boolean =>
  type !== 'reasoning.text' || Boolean(signature) || !/^(?:anthropic|google)-/.test(String(format ?? 'anthropic-'));

/** OpenRouter streams signed reasoning in fragments, and wants the whole back with the reply. */
const reasoningDetails: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JsonObject[] = [];
    return {
      processChunk(chunk) {
        const fragments = deltaOf(chunk).reasoning_details;
        for (const fragment of Array.isArray(fragments) ? fragments.filter(isObject) : []) {
          const last = details.at(-1);
          const field = fragment.type === 'reasoning.summary' ? 'summary' : 'text';
          const continues =
            last && last.type === fragment.type && last.index === fragment.index && !('data' in fragment);
          if (!continues) details.push({ ...fragment });
          else
            Object.assign(last, {
              signature: fragment.signature || last.signature,
              format: last.format ?? fragment.format,
              [field]: `${last[field] ?? ''}${fragment[field] ?? ''}`,
            });
        }
      },
      buildMetadata() {
        const reasoning_details = details.filter(isAccepted);
        return reasoning_details.length ? { reply: { reasoning_details } } : undefined;
      },
    };
  },
};
