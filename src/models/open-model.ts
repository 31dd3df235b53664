// Opens a provider's model as a `Model`. A request is converted (messages.ts), sent by the provider's adapter
// (adapters/), normalized (replies/), collected (stream.ts), sent again if it can be repaired (request-sender.ts), and
// priced (prices.ts). To add a provider, start at providers.ts.
import { type Model, noUsage, pricesFrom } from '../core/model.ts';
import { estimatePrompt } from '../core/request.ts';
import { formatNumber } from '../util/text.ts';
import type { Effort } from './adapter.ts';
import type { CloudConnection } from './clouds/cloud.ts';
import { CLOUDS } from './clouds/index.ts';
import type { Endpoint } from './endpoint.ts';
import { createFetch, createModelClient } from './http.ts';
import { fetchWindow } from './model-list.ts';
import { costAt, listedPrices, loadListing } from './prices.ts';
import { probeServer } from './probe-server.ts';
import { cacheRulesOf, withoutStaleReasoning } from './prompt-cache.ts';
import type { Env } from './providers.ts';
import { createRequestSender } from './request-sender.ts';

const ASSUMED_WINDOW_TOKENS = 128_000;
/** A shorter key is a placeholder, such as "none", and hiding it would garble ordinary words. */
const MIN_SECRET_KEY_CHARS = 8;

export interface ModelOptions {
  env: Env;
  /** How long a stream may stay silent before the request counts as failed. */
  stallMs: number;
  /** The context window and the prices that the user gave, which take the place of the price list's. */
  window?: number;
  prices?: Parameters<typeof pricesFrom>[0];
  effort?: Effort;
  maxOutputTokens?: number;
}

export interface ProviderModel extends Model {
  /** True if neither the user, the server nor the price list gave the context window. */
  isWindowAssumed: boolean;
  /** Where the requests go. A model in this process has none. */
  baseUrl?: string;
  /** What the requests so far have shown about the provider. */
  observations?(): { changes: string[]; hasOmittedReasoning: boolean; hasEstimatedUsage: boolean };
}

export async function openModel(given: Endpoint, options: ModelOptions): Promise<ProviderModel> {
  const { provider } = given;
  const prices = options.prices && pricesFrom(options.prices);
  const endpoint = { ...given, ...(await connect(given, options.env)) };
  const [listing, served] = await Promise.all([
    loadListing(endpoint),
    provider.selfHosted ? probeServer(endpoint, createFetch(options.env), options.window) : undefined,
  ]);
  let knownWindow = served?.window
    ? Math.min(served.window, options.window ?? Infinity)
    : (options.window ?? listing.window);
  if (!provider.selfHosted && !provider.cloud) knownWindow ??= await fetchWindow(endpoint, endpoint.send);
  const window = knownWindow ?? ASSUMED_WINDOW_TOKENS;
  const sender = createRequestSender({ ...endpoint, window }, options);
  const cacheRules = cacheRulesOf(endpoint);
  let hasEstimatedUsage = false;

  return {
    id: endpoint.id,
    baseUrl: endpoint.baseUrl,
    window,
    prices: prices?.input ? prices : listedPrices(listing),
    ...cacheRules,
    isWindowAssumed: knownWindow === undefined,
    observations: () => ({
      changes: sender.describeChanges(),
      hasOmittedReasoning: sender.adjustments().omittedSignatures.size > 0,
      hasEstimatedUsage,
    }),
    async ask(asked) {
      const request = cacheRules.bindsReasoningToHistory ? withoutStaleReasoning(asked) : asked;
      if (served?.truncatesSilently && estimatePrompt(request) > window * 0.9) {
        const message = `The request does not fit ${formatNumber(window)} tokens.`;
        return { usage: noUsage(), cost: 0, failure: { kind: 'overflow', window, message } };
      }
      const { parts, usage, failure, isUsageEstimated = false } = await sender.send(request);
      hasEstimatedUsage ||= isUsageEstimated;
      const cost = prices ? costAt(prices, usage) : listing.cost?.(usage);
      if (!failure) return { usage, cost, parts };
      return { usage, cost, failure: { ...failure, message: hideKeys(failure.message, endpoint) } };
    },
  };
}

async function connect(endpoint: Endpoint, env: Env): Promise<CloudConnection> {
  const { provider, baseUrl = '' } = endpoint;
  const send = createModelClient(env);
  if (!provider.cloud) return { baseUrl, send };
  return (await CLOUDS[provider.cloud]()).connect(endpoint, env, send);
}

/** Some providers quote the API key in their error messages. A gateway's own key is often in a custom header. */
function hideKeys(message: string, { key = '', headers }: Endpoint): string {
  const inHeaders = Object.entries(headers).flatMap(([name, value]) =>
    /key|auth|token|secret/.test(name) ? value.split(' ') : [],
  );
  const keys = [key, ...inHeaders].filter(({ length }) => length >= MIN_SECRET_KEY_CHARS);
  return keys.reduce((text, each) => text.replaceAll(each, '[the key]'), message);
}
