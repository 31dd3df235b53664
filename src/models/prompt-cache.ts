// What an edit of the history, or a pause, costs with each provider. docs/internals/compaction.md has a table.
import type { Model, ModelRequest } from '../core/model.ts';
import { type Endpoint, isClaude, takesThinkingBudget } from './endpoint.ts';

const CLAUDE_CACHE_MS = 5 * 60_000;
const OPENAI_CACHE_MS = 30 * 60_000;
const OPENAI_RETENTION_MS = 24 * 3_600_000;
/** From GPT-5 to 5.5, a prompt is retained for up to a day by default. Later models promise half an hour. */
const IS_RETAINED = /^gpt-5(?:\.[0-5])?(?:-|$)/;

export type CacheRules = Pick<Model, 'cacheMs' | 'hasCacheBreakpoints' | 'bindsReasoningToHistory'>;

export function cacheRulesOf({ provider, providerName, name }: Endpoint): CacheRules {
  const isPassedOn = providerName === 'openrouter' || provider.api === 'converse';
  if (provider.api === 'anthropic' || (isPassedOn && isClaude(name))) {
    // The models that take a budget do not check the history, and need the reasoning of the reply that they continue.
    return { cacheMs: CLAUDE_CACHE_MS, hasCacheBreakpoints: true, bindsReasoningToHistory: !takesThinkingBudget(name) };
  }
  if (provider.api === 'responses') return { cacheMs: IS_RETAINED.test(name) ? OPENAI_RETENTION_MS : OPENAI_CACHE_MS };
  return {};
}

/** A compaction marks every earlier reply as rebased. So reasoning goes only from the start of the history, which is allowed. */
export function withoutStaleReasoning(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message) =>
    message.role === 'assistant' && message.isRebased
      ? { ...message, parts: message.parts.filter(({ type }) => type !== 'reasoning') }
      : message,
  );
  return { ...request, messages };
}
