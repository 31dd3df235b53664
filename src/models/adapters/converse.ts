// The adapter for Amazon Bedrock's Converse API.
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import {
  type AdapterOptions,
  addProviderOptions,
  cacheBreakpoints,
  createSdkFetch,
  NO_KEY,
  type ProviderAdapter,
} from '../adapter.ts';
import { isClaude } from '../endpoint.ts';
import type { HttpClient } from '../http.ts';
import { NotAReplyError } from '../replies/normalize.ts';
import { claudeOptions } from './claude.ts';

export function createAdapter(options: AdapterOptions): ProviderAdapter {
  const { name, baseUrl, key = NO_KEY, send } = options;
  return {
    model: createAmazonBedrock({
      baseURL: baseUrl,
      apiKey: key,
      fetch: createSdkFetch(lowerCaseHeaders(send), (body) => ReadableStream.from(framesIn(body))),
    })(name),
    supportsImagesInToolResults: isClaude(name),
    prepare(messages, request, parameters) {
      if (!isClaude(name)) {
        const reasoningConfig = parameters.effort && { type: 'enabled', maxReasoningEffort: parameters.effort };
        return { maxOutputTokens: parameters.maxOutputTokens, providerOptions: { bedrock: { reasoningConfig } } };
      }
      for (const message of cacheBreakpoints(messages))
        addProviderOptions(message, 'bedrock', { cachePoint: { type: 'default' } });
      const { maxOutputTokens, thinking, effort } = claudeOptions(options, request, parameters);
      const reasoningConfig = thinking && { ...thinking, maxReasoningEffort: effort };
      return { maxOutputTokens, providerOptions: { bedrock: { reasoningConfig } } };
    },
  };
}

/** This SDK spells `Authorization` with a capital, so a signature would be sent beside it and not in its place. */
const lowerCaseHeaders =
  (send: HttpClient): HttpClient =>
  (url, request) => {
    const headers = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
    return send(url, { ...request, headers: Object.fromEntries(headers) });
  };

/**
 * The SDK would take a login page for a stream that broke off. A frame of AWS's event stream begins with its length,
 * whose first byte is zero. No text does.
 */
async function* framesIn(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  let isFirst = true;
  for await (const bytes of body) {
    if (isFirst && bytes[0]) throw new NotAReplyError(Buffer.from(bytes).toString());
    isFirst &&= !bytes.length;
    yield bytes;
  }
}
