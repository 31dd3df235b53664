// What a model costs and how much it can read, from the user's word or an offline catalogue.
import type { Usage } from '../core/model.ts';
import type { Endpoint } from './providers.ts';

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Listing {
  window?: number;
  cost?(usage: Usage): number;
}

export function costAt(prices: Prices, usage: Usage): number {
  const { input, output = input * 5, cacheRead = input * 0.1, cacheWrite = input * 1.25 } = prices;
  const plain = usage.input - usage.cacheRead - usage.cacheWrite;
  return (plain * input + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite + usage.output * output) / 1e6;
}

export async function listingOf({ provider, name }: Endpoint): Promise<Listing> {
  if (provider.free) return { cost: () => 0 };
  if (!provider.catalogue) return {};
  const { calcPrice } = await import('@pydantic/genai-prices');
  const price = (usage: Record<string, number>): ReturnType<typeof calcPrice> =>
    calcPrice(usage, name, { providerId: provider.catalogue });
  const listed = price({ input_tokens: 0 });
  if (!listed) return {};
  return {
    window: listed.model.context_window,
    cost: ({ input, cacheRead, cacheWrite, output }) =>
      price({
        input_tokens: input,
        cache_read_tokens: cacheRead,
        cache_write_tokens: cacheWrite,
        output_tokens: output,
      })?.total_price ?? 0,
  };
}
