// The adapter for Google's Gemini API.

import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { JsonObject } from '../../util/json.ts';
import {
  type AdapterOptions,
  createSdkFetch,
  NO_KEY,
  type ProviderAdapter,
  type RequestParameters,
  THINKING_BUDGET,
} from '../adapter.ts';
import { toSdkTool } from '../messages.ts';
import { googleReplies } from '../replies/google.ts';
import { normalizeTo } from '../replies/normalize.ts';

function thinkingConfig(isGemini2: boolean, { effort, refused }: RequestParameters): JsonObject | undefined {
  // Hidden thinking streams nothing, so a long thought would look like a stall.
  const summaries = refused.includes('reasoning-summary') ? undefined : { includeThoughts: true };
  if (!effort) return summaries;
  const level = effort === 'xhigh' || effort === 'max' ? 'high' : effort;
  return { ...summaries, ...(isGemini2 ? { thinkingBudget: THINKING_BUDGET[level] } : { thinkingLevel: level }) };
}

export function createAdapter({ name, provider, baseUrl, key = NO_KEY, send }: AdapterOptions): ProviderAdapter {
  const isGemini2 = /^(?:models\/)?gemini-2/.test(name);
  const fetch = createSdkFetch(send, normalizeTo(googleReplies));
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

  // By this name the SDK knows to leave out what Vertex rejects, such as the ids of calls.
  const sdkName = provider.cloud === 'vertex' ? 'google.vertex.chat' : undefined;
  return {
    model: createGoogleGenerativeAI({ name: sdkName, baseURL: baseUrl, apiKey: key, fetch: fetchWithJsonSchemas })(
      name,
    ),
    supportsImagesInToolResults: !isGemini2,
    prepare(_, { tools }, parameters) {
      for (const tool of tools) schemas.set(tool.name, tool.parameters);
      return {
        tools: tools.map((tool) => toSdkTool({ ...tool, parameters: {} })),
        maxOutputTokens: parameters.maxOutputTokens,
        providerOptions: { google: { thinkingConfig: thinkingConfig(isGemini2, parameters) } },
      };
    },
  };
}
