// Follows what the provider has cached, from the requests that it answered and the usage that it reported.
import type { RunEvent } from '../../core/events.ts';
import { type Model, type Prices, pricesFrom } from '../../core/model.ts';
import type { RunState } from '../../core/state.ts';

/** Every provider that caches at all caches a prompt of this size. */
const MIN_CACHED_TOKENS = 4096;
const MISSES_THAT_SHOW_NO_CACHE = 3;

/** For a model that is free or has no known prices. The usual ratios between the prices hold for latency too. */
const RELATIVE_PRICES = pricesFrom({ input: 1 });

/** `key` has what a cache entry depends on besides the prompt. An entry's life counts from the start of its request. */
type CachedRequest = { key: string; at: number };

export interface CacheUse {
  asked?: CachedRequest;
  /** The last request that was answered. One that failed, as during a wait for a rate limit, renews nothing. */
  answered?: CachedRequest;
  /** How many requests in a row repeated a long prompt, and had none of it read from a cache. */
  misses: number;
}

const cacheKey = ({ model, settings }: Readonly<RunState>): string => `${model} ${settings.effort ?? ''}`;

/** `repeatedTokens` is how much of the event's request was in the one before. */
export function trackCacheUse(use: CacheUse, event: RunEvent, run: Readonly<RunState>, repeatedTokens = 0): CacheUse {
  if (event.type === 'model.asked') return { ...use, asked: { key: cacheKey(run), at: event.at } };
  if (event.type !== 'model.replied') return use;
  const isNewCache = use.asked?.key !== use.answered?.key;
  const misses = event.usage.cacheRead || isNewCache ? 0 : use.misses + Number(repeatedTokens >= MIN_CACHED_TOKENS);
  return { answered: use.asked, misses };
}

export const isCacheCold = ({ answered }: CacheUse, run: Readonly<RunState>, cacheMs = Infinity): boolean =>
  answered?.key !== cacheKey(run) || Date.now() - answered.at > cacheMs;

/** A price list may name a price for cache reads that an account, a gateway or a cloud never grants. */
export function billedPrices({ misses }: CacheUse, { prices }: Pick<Model, 'prices'>): Prices {
  if (!prices) return RELATIVE_PRICES;
  return misses < MISSES_THAT_SHOW_NO_CACHE ? prices : { ...prices, cacheRead: prices.input, cacheWrite: prices.input };
}
