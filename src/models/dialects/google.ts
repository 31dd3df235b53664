// Google's Gemini API.
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { type Dialect, type DialectOptions, THINKING_BUDGET } from '../dialect.ts';

export function dialect({ name, baseUrl, key, fetch, effort, maxOutputTokens }: DialectOptions): Dialect {
  const isOld = name.startsWith('gemini-2');
  const thinkingConfig = effort && (isOld ? { thinkingBudget: THINKING_BUDGET[effort] } : { thinkingLevel: effort });
  return {
    model: createGoogleGenerativeAI({ baseURL: baseUrl, apiKey: key, fetch })(name),
    takesImagesInResults: !isOld,
    prepare: () => ({ maxOutputTokens, providerOptions: { google: { thinkingConfig } } }),
  };
}
