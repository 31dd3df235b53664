// Google's Gemini API.
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { JsonObject } from '../../util/json.ts';
import { type DialectOptions, type ProviderAdapter, THINKING_BUDGET } from '../adapter.ts';
import { sdkTool } from '../messages.ts';

export function dialect({ name, baseUrl, key, fetch, effort, maxOutputTokens }: DialectOptions): ProviderAdapter {
  const isOld = /^(?:models\/)?gemini-2/.test(name);
  const thinkingConfig = effort && (isOld ? { thinkingBudget: THINKING_BUDGET[effort] } : { thinkingLevel: effort });
  const schemas = new Map<string, JsonObject>();

  /**
   * The SDK turns schemas into Gemini's older kind, which cannot describe an object with any keys, and throws at a mixed
   * enum or a reference to a property. So it is given none, and they are put in here.
   */
  const withJsonSchemas: typeof fetch = (url, init) => {
    const body: { tools?: { functionDeclarations?: JsonObject[] }[] } = JSON.parse(String(init?.body));
    for (const tool of body.tools?.[0]?.functionDeclarations ?? []) {
      Object.assign(tool, { parameters: undefined, parametersJsonSchema: schemas.get(String(tool.name)) });
    }
    return fetch(url, { ...init, body: JSON.stringify(body) });
  };

  return {
    model: createGoogleGenerativeAI({ baseURL: baseUrl, apiKey: key, fetch: withJsonSchemas })(name),
    takesImagesInResults: !isOld,
    prepare(_, { tools }) {
      for (const tool of tools) schemas.set(tool.name, tool.parameters);
      const bare = tools.map((tool) => sdkTool({ ...tool, parameters: {} }));
      return { tools: bare, maxOutputTokens, providerOptions: { google: { thinkingConfig } } };
    },
  };
}
