// The adapter for each API. Each is imported on first use, so that a run loads only the one SDK that it needs.
import type { AdapterOptions, ProviderAdapter } from '../adapter.ts';
import type { ProviderApi } from '../providers.ts';

interface AdapterModule {
  createAdapter(options: AdapterOptions): ProviderAdapter;
}

const ADAPTERS: Record<ProviderApi, () => Promise<AdapterModule>> = {
  anthropic: () => import('./anthropic.ts'),
  responses: () => import('./responses.ts'),
  google: () => import('./google.ts'),
  chat: () => import('./chat.ts'),
  converse: () => import('./converse.ts'),
};

export async function loadAdapter(options: AdapterOptions): Promise<ProviderAdapter> {
  const { createAdapter } = await ADAPTERS[options.provider.api]();
  return createAdapter(options);
}
