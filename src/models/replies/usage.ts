// Reads the token counts of a Chat Completions or Responses reply, under the names that servers use for them.
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import { isObject } from '../../util/json.ts';

export function convertUsage(usage: unknown): LanguageModelV3Usage {
  /** The first of these dotted paths that holds a number. */
  const count = (...paths: string[]): number | undefined =>
    paths
      .map((path) => path.split('.').reduce((value, name) => (isObject(value) ? value[name] : undefined), usage))
      .find((value) => typeof value === 'number');

  const cacheRead = count(
    'prompt_tokens_details.cached_tokens',
    'input_tokens_details.cached_tokens',
    'prompt_cache_hit_tokens',
    'cached_tokens',
    'cache_read_input_tokens',
  );
  const cacheWrite = count('prompt_tokens_details.cache_write_tokens', 'cache_creation_input_tokens');
  // With Anthropic's names, `input_tokens` leaves out what was read from the cache or written to it.
  const cachedBeside = (count('cache_read_input_tokens') ?? 0) + (count('cache_creation_input_tokens') ?? 0);
  const input = count('prompt_tokens', 'promptTokens') ?? (count('input_tokens', 'inputTokens') ?? 0) + cachedBeside;

  // Most servers count reasoning within the completion. Those that count it beside show that in the total, or by
  // having more reasoning than completion.
  const completion = count('completion_tokens', 'output_tokens', 'completionTokens', 'outputTokens') ?? 0;
  const reasoning =
    count('completion_tokens_details.reasoning_tokens', 'output_tokens_details.reasoning_tokens', 'reasoning_tokens') ??
    0;
  const restOfTotal = input ? (count('total_tokens', 'totalTokens') ?? 0) - input : 0;
  const output = Math.max(restOfTotal, reasoning > completion ? completion + reasoning : completion);

  return {
    inputTokens: { total: input, noCache: undefined, cacheRead, cacheWrite },
    outputTokens: { total: output, text: undefined, reasoning: undefined },
  };
}
