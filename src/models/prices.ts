// What a model costs and how much it can read, from the user's word or an offline catalogue.
import { noUsage, type Prices, type Usage } from '../core/model.ts';
import type { Endpoint } from './providers.ts';

export interface Listing {
  window?: number;
  cost?(usage: Usage): number;
}

export function costAt({ input, cacheRead, cacheWrite, output }: Prices, usage: Usage): number {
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

/** Those for a prompt of ordinary length: the catalogue has higher ones for very long prompts. */
export function pricesIn({ cost }: Listing): Prices | undefined {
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
