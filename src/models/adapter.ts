// The contract of a provider adapter, and helpers that several adapters share. An adapter holds only what is particular
// to one API: messages, streaming, failures and prices are handled in the same way for all.

import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { ModelRequest, ToolSpec } from '../core/model.ts';
import type { HttpRequest } from './direct-http.ts';
import type { AddressedEndpoint } from './endpoint.ts';
import { restoreMarkedIntegers } from './exact-integers.ts';
import type { HttpClient } from './http.ts';
import type { ReplyBody } from './replies/normalize.ts';

export type Effort = 'low' | 'medium' | 'high' | 'xhigh' | 'max';

export interface AdapterOptions extends AddressedEndpoint {
  send: HttpClient;
  /** The context window, in tokens. */
  window: number;
}

/** What a request asks for unless the server has refused it. */
export type OptionalParameter = 'reasoning-summary' | 'reasoning' | 'stream-usage';

/** The parameters that may change between requests, as the provider's answers show what it accepts. */
export interface RequestParameters {
  effort?: Effort;
  /** The user's limit on a reply, or a lower one that the provider has named. */
  maxOutputTokens?: number;
  /** An earlier reply reached the output limit. */
  wasCutOff: boolean;
  /** The server of Chat Completions takes the limit only under this newer name, as OpenAI's reasoning models do. */
  usesMaxCompletionTokens?: boolean;
  refused: readonly OptionalParameter[];
}

export interface ProviderAdapter {
  /** The AI SDK's client for the model. */
  model: LanguageModelV3;
  /** Whether a tool result may hold images. If not, they are sent in a user message after the results. */
  supportsImagesInToolResults: boolean;
  /**
   * Returns the API's own options for a request. `messages` is built anew for each request, and may be changed in
   * place.
   */
  prepare(
    messages: LanguageModelV3Message[],
    request: ModelRequest,
    parameters: RequestParameters,
  ): Partial<LanguageModelV3CallOptions>;
}

/** The AI SDK looks for a key in `process.env` if it is given none. A cloud's credentials replace this one. */
export const NO_KEY = 'none';

/** The `fetch` for the AI SDK. The body of a successful response goes through `readReply`. */
export function createSdkFetch(send: HttpClient, readReply: (body: ReplyBody) => ReplyBody): typeof fetch {
  return async (url, init) => {
    const request = { ...init, body: restoreMarkedIntegers(String(init?.body)) } as HttpRequest;
    const response = await send(new URL(String(url)), request);
    const { ok, status, statusText, headers, body } = response;
    if (!ok || !body) return response as Response;
    return { ok, status, statusText, headers, body: readReply(body) } as Response;
  };
}

/** Tokens of reasoning for each effort, for models that take a budget instead of an effort. */
export const THINKING_BUDGET: Record<Effort, number> = {
  low: 2048,
  medium: 8192,
  high: 24_576,
  xhigh: 28_000,
  max: 31_000,
};

export function addProviderOptions(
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
 * The messages that get a prompt-cache breakpoint, of which four are allowed: the system prompt; the first message, which
 * a compaction leaves alone; the end of the previous request; and the last message. The third is needed because a
 * breakpoint looks back only twenty blocks, and one reply can have more.
 */
export function cacheBreakpoints(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const firstMessage = messages.find(({ role }) => role === 'user');
  const candidates = new Set([messages[0], firstMessage, messages[lastReply - 1], messages.at(-1)]);
  return [...candidates].filter((message) => message !== undefined);
}

/**
 * OpenAI and xAI reserve the name `tool_search`, and reject a request that defines such a function. Returns the tools
 * with that name respelled, and respells past calls in `messages` in place. Tool lookup accepts either spelling.
 */
export function renameReservedTools(tools: readonly ToolSpec[], messages: LanguageModelV3Message[]): ToolSpec[] {
  const allowed = (name: string): string => (name === 'tool_search' ? 'toolSearch' : name);
  for (const message of messages) {
    if (message.role !== 'assistant') continue;
    for (const part of message.content) if (part.type === 'tool-call') part.toolName = allowed(part.toolName);
  }
  return tools.map((tool) => ({ ...tool, name: allowed(tool.name) }));
}
