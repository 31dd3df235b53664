// Reasoning over Chat Completions, which has no standard field for it: reading it from a stream, and sending it back in
// the form that the server expects. What is read is stored with the reply, under the metadata key `reply`.
import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { isObject, type JsonObject } from '../../util/json.ts';
import { type AdapterOptions, addProviderOptions } from '../adapter.ts';

/** The SDK copies the options under this key into the request body unchanged. */
export const PASS_THROUGH = 'openaiCompatible';

/** Adds the reasoning of a past reply to its message. */
export function replayReasoning(
  message: LanguageModelV3Message & { role: 'assistant' },
  { providerName, provider }: AdapterOptions,
): void {
  const text = message.content.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
  const { reasoning_details = [], field } =
    message.content.find((part) => part.providerOptions?.reply)?.providerOptions?.reply ?? {};
  if (providerName === 'openrouter') {
    // From plain reasoning text OpenRouter would build a block with no signature, so only the details are sent.
    // DeepSeek behind OpenRouter needs the list even when it is empty.
    addProviderOptions(message, PASS_THROUGH, { reasoning_details, reasoning_content: undefined });
  } else if (field === 'reasoning') {
    addProviderOptions(message, PASS_THROUGH, { reasoning: text, reasoning_content: undefined });
  } else if (provider.needsReasoningField) {
    addProviderOptions(message, PASS_THROUGH, { reasoning_content: text });
  }
  for (const part of message.content) {
    const { thoughtSignature } = part.providerOptions?.chat ?? {};
    if (thoughtSignature) addProviderOptions(part, 'google', { thoughtSignature });
  }
}

function deltaOf(chunk: unknown): JsonObject {
  const choice = isObject(chunk) && Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
  return isObject(choice) && isObject(choice.delta) ? choice.delta : {};
}

/**
 * Notes when a server streams its reasoning in the field `reasoning`, because it must go back in the same field. Ollama
 * and vLLM ignore the SDK's default, `reasoning_content`, and Groq and Cerebras reject it.
 */
export const reasoningFieldExtractor: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    let usesReasoningField = false;
    return {
      processChunk(chunk) {
        const { reasoning, reasoning_content } = deltaOf(chunk);
        if (reasoning && !reasoning_content) usesReasoningField = true;
      },
      buildMetadata: () => (usesReasoningField ? { reply: { field: 'reasoning' } } : undefined),
    };
  },
};

/** Claude and Gemini reject reasoning text that is sent back without a signature. */
function canBeReplayed({ type, format, signature }: JsonObject): boolean {
  if (type !== 'reasoning.text' || signature) return true;
  const needsSignature = /^(?:anthropic|google)-/.test(String(format ?? 'anthropic-'));
  return !needsSignature;
}

/** Joins `fragment` to the last detail if it continues that one. Encrypted details, which have `data`, come whole. */
function appendFragment(details: JsonObject[], fragment: JsonObject): void {
  const last = details.at(-1);
  if (!last || last.type !== fragment.type || last.index !== fragment.index || 'data' in fragment) {
    details.push({ ...fragment });
    return;
  }
  const field = fragment.type === 'reasoning.summary' ? 'summary' : 'text';
  last.signature = fragment.signature || last.signature;
  last.format ??= fragment.format;
  last[field] = `${last[field] ?? ''}${fragment[field] ?? ''}`;
}

/** OpenRouter streams signed reasoning in fragments, and expects it back whole in later requests. */
export const reasoningDetailsExtractor: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JsonObject[] = [];
    return {
      processChunk(chunk) {
        const fragments = deltaOf(chunk).reasoning_details;
        if (!Array.isArray(fragments)) return;
        for (const fragment of fragments.filter(isObject)) appendFragment(details, fragment);
      },
      buildMetadata() {
        const reasoning_details = details.filter(canBeReplayed);
        return reasoning_details.length ? { reply: { reasoning_details } } : undefined;
      },
    };
  },
};
