// Asks a hosted provider for the context window of a model that the price list does not know.
import { json } from 'node:stream/consumers';
import { isObject } from '../util/json.ts';
import type { AddressedEndpoint } from './endpoint.ts';
import type { HttpClient } from './http.ts';

const TIMEOUT_MS = 5000;

/** The names that providers and gateways give to a model's context window. */
const WINDOW_FIELDS = [
  'max_model_len',
  'max_input_tokens',
  'inputTokenLimit',
  'context_length',
  'context_window',
  'max_context_length',
];

function windowOf(model: unknown): number | undefined {
  if (!isObject(model)) return undefined;
  return WINDOW_FIELDS.map((field) => Number(model[field])).find((tokens) => tokens > 0);
}

/** `list` is the answer to `GET /models`. */
export function windowInModelList(list: unknown, name: string): number | undefined {
  const models = isObject(list) ? list.data : list;
  return Array.isArray(models) ? windowOf(models.find((model) => isObject(model) && model.id === name)) : undefined;
}

/** Returns undefined on any failure, since many providers and gateways have no such list. */
export async function fetchWindow(endpoint: AddressedEndpoint, send: HttpClient): Promise<number | undefined> {
  const { provider, baseUrl, name, key = '', isBearerToken } = endpoint;
  async function get(path: string, headers: Record<string, string>): Promise<unknown> {
    const request = { headers: { ...headers, ...endpoint.headers }, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { body } = await send(new URL(baseUrl + path), request);
    return body && json(body);
  }
  const bearer = { authorization: `Bearer ${key}` };
  const modelPath = `/models/${encodeURIComponent(name.replace(/^models\//, ''))}`;
  try {
    switch (provider.api) {
      case 'chat':
        return windowInModelList(await get('/models', bearer), name);
      case 'google':
        return windowOf(await get(modelPath, { 'x-goog-api-key': key }));
      case 'anthropic': {
        const credentials = isBearerToken ? bearer : { 'x-api-key': key };
        return windowOf(await get(modelPath, { ...credentials, 'anthropic-version': '2023-06-01' }));
      }
      case 'responses':
        // OpenAI's own list has no windows, but a gateway's may.
        return baseUrl === provider.baseUrl ? undefined : windowInModelList(await get('/models', bearer), name);
      case 'converse':
        return undefined;
    }
  } catch {
    return undefined;
  }
}
