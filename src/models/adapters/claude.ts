// Claude's thinking and output limit, which are the same at Anthropic and in the clouds.
import type { Prompt } from '../../core/model.ts';
import { estimatePrompt } from '../../core/request.ts';
import type { JsonObject } from '../../util/json.ts';
import { type AdapterOptions, type Effort, type RequestParameters, THINKING_BUDGET } from '../adapter.ts';
import { takesThinkingBudget } from '../endpoint.ts';

const THINKS_BY_DEFAULT = /claude-[a-z]+-[5-9](?:$|[-@])/;

const OUTPUT_TOKENS = 64_000;
const OUTPUT_TOKENS_AFTER_CUT_OFF = 128_000;
const MIN_THINKING_BUDGET_TOKENS = 1024;
/** How far the estimate of a prompt may be below the provider's count. */
const ESTIMATE_MARGIN = 1.3;

interface ClaudeOptions {
  /** Without a thinking budget, which the AI SDK adds to it. */
  maxOutputTokens: number;
  thinking?: JsonObject;
  effort?: Effort;
}

export function claudeOptions(
  { name, window }: AdapterOptions,
  prompt: Prompt,
  { effort, maxOutputTokens, wasCutOff, refused }: RequestParameters,
): ClaudeOptions {
  // Older models reject a request whose prompt and output limit together exceed the window. Compaction keeps a fifth free.
  const room = Math.floor(Math.max(window / 5, window - estimatePrompt(prompt) * ESTIMATE_MARGIN));
  const limit = maxOutputTokens ?? Math.min(room, wasCutOff ? OUTPUT_TOKENS_AFTER_CUT_OFF : OUTPUT_TOKENS);

  if (takesThinkingBudget(name)) {
    if (!effort) return { maxOutputTokens: limit };
    // A changed budget loses the cache, so it depends on the least room that a request can have.
    const leastLimit = maxOutputTokens ?? window / 5;
    const budgetTokens = Math.max(
      MIN_THINKING_BUDGET_TOKENS,
      Math.min(THINKING_BUDGET[effort], Math.floor(leastLimit * 0.8)),
    );
    return { maxOutputTokens: Math.max(1, limit - budgetTokens), thinking: { type: 'enabled', budgetTokens } };
  }
  if (!effort && !THINKS_BY_DEFAULT.test(name)) return { maxOutputTokens: limit };
  // Hidden thinking streams nothing, so a long thought would look like a stall. Summaries keep the stream alive.
  const display = refused.includes('reasoning-summary') ? undefined : 'summarized';
  return { maxOutputTokens: limit, thinking: { type: 'adaptive', display }, effort };
}
