// A model's prices and context window from an offline price list, and the cost of a request.
import { noUsage, type Prices, type Usage } from '../core/model.ts';
import type { Endpoint } from './endpoint.ts';

/** What the price list knows of a model. Both fields are absent for a model that it does not have. */
export interface ModelListing {
  window?: number;
  cost?(usage: Usage): number;
}

/** In dollars. Prices are per million tokens. */
export function costAt({ input, cacheRead, cacheWrite, output }: Prices, usage: Usage): number {
  const uncached = usage.input - usage.cacheRead - usage.cacheWrite;
  return (uncached * input + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite + usage.output * output) / 1e6;
}

export async function loadListing({ provider, name }: Endpoint): Promise<ModelListing> {
  if (provider.free) return { cost: () => 0 };
  if (!provider.priceListId) return {};
  const { calcPrice } = await import('@pydantic/genai-prices');
  const price = (usage: Record<string, number>): ReturnType<typeof calcPrice> =>
    calcPrice(usage, name, { providerId: provider.priceListId });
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

/** The prices per million tokens. They are sampled at 1,000 tokens, because very long prompts have higher rates. */
export function listedPrices({ cost }: ModelListing): Prices | undefined {
  const price = (usage: Partial<Usage>): number => (cost?.({ ...noUsage(), ...usage }) ?? 0) * 1000;
  const input = price({ input: 1000 });
  if (!input) return undefined;
  return {
    input,
    cacheRead: price({ input: 1000, cacheRead: 1000 }),
    cacheWrite: price({ input: 1000, cacheWrite: 1000 }),
    output: price({ output: 1000 }),
  };
}
