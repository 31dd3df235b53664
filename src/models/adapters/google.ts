// The adapter for Google's Gemini API.
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { JsonObject } from '../../util/json.ts';
import { type AdapterOptions, type ProviderAdapter, THINKING_BUDGET } from '../adapter.ts';
import { toSdkTool } from '../messages.ts';

export function createAdapter({ name, baseUrl, key, fetch, effort, maxOutputTokens }: AdapterOptions): ProviderAdapter {
  const isGemini2 = /^(?:models\/)?gemini-2/.test(name);
  let thinkingConfig: JsonObject | undefined;
  if (effort) thinkingConfig = isGemini2 ? { thinkingBudget: THINKING_BUDGET[effort] } : { thinkingLevel: effort };
  const schemas = new Map<string, JsonObject>();

  /**
   * The SDK converts tool schemas to Gemini's older schema format, which cannot describe an object with arbitrary keys,
   * and it throws on a mixed enum or a reference to a property. So the SDK gets empty schemas, and this wrapper puts
   * the real JSON Schemas into the request body.
   */
  const fetchWithJsonSchemas: typeof fetch = (url, init) => {
    const body: { tools?: { functionDeclarations?: JsonObject[] }[] } = JSON.parse(String(init?.body));
    for (const tool of body.tools?.[0]?.functionDeclarations ?? []) {
      Object.assign(tool, { parameters: undefined, parametersJsonSchema: schemas.get(String(tool.name)) });
    }
    return fetch(url, { ...init, body: JSON.stringify(body) });
  };

  return {
    model: createGoogleGenerativeAI({ baseURL: baseUrl, apiKey: key, fetch: fetchWithJsonSchemas })(name),
    supportsImagesInToolResults: !isGemini2,
    prepare(_, { tools }) {
      for (const tool of tools) schemas.set(tool.name, tool.parameters);
      const toolsWithoutSchemas = tools.map((tool) => toSdkTool({ ...tool, parameters: {} }));
      return { tools: toolsWithoutSchemas, maxOutputTokens, providerOptions: { google: { thinkingConfig } } };
    },
  };
}
