// What an API's adapter supplies. The rest of talking to a model is the same for all of them.
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { ModelRequest, ToolSpec } from '../core/model.ts';
import type { Endpoint } from './providers.ts';

export type Effort = 'low' | 'medium' | 'high';

export interface DialectOptions extends Endpoint {
  fetch: typeof fetch;
  window: number;
  effort?: Effort;
  maxOutputTokens?: number;
}

export interface ProviderAdapter {
  model: LanguageModelV3;
  /** Otherwise an image follows the results in a message of the user's. */
  takesImagesInResults: boolean;
  /** Its reasoning is signed together with all that stood before it, and is rejected after anything else. */
  bindsReasoning?: boolean;
  /** The options for a request. It may also add options to the messages, which are its own to change. */
  prepare(messages: LanguageModelV3Message[], request: ModelRequest): Partial<LanguageModelV3CallOptions>;
}

/** For models that take a number of tokens to think with, rather than a word. */
export const THINKING_BUDGET: Record<Effort, number> = { low: 2048, medium: 8192, high: 24_576 };

export function addOptions(
  target: { providerOptions?: SharedV3ProviderOptions },
  provider: string,
  options: object,
): void {
  target.providerOptions = {
    ...target.providerOptions,
    [provider]: { ...target.providerOptions?.[provider], ...options },
  };
}

/**
 * Where to mark the cache: after the system prompt, at the end, and where the request before ended. A mark looks back
 * only twenty blocks, which one reply can exceed.
 */
export function cachePoints(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  return [...new Set([messages[0], messages[lastReply - 1], messages.at(-1)])].filter(
    (message) => message !== undefined,
  );
}

/**
 * OpenAI and xAI keep the name `tool_search` for a tool of their own, and reject a request with such a function. It gets
 * another spelling, here and in `messages`; a call finds its tool in any spelling.
 */
export function withoutReservedNames(tools: readonly ToolSpec[], messages: LanguageModelV3Message[]): ToolSpec[] {
  const allowed = (name: string): string => (name === 'tool_search' ? 'toolSearch' : name);
  for (const message of messages) {
    if (message.role !== 'assistant') continue;
    for (const part of message.content) if (part.type === 'tool-call') part.toolName = allowed(part.toolName);
  }
  return tools.map((tool) => ({ ...tool, name: allowed(tool.name) }));
}
