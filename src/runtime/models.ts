// The models of a run, opened from its settings on first use.
import { milliseconds } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import type { Model } from '../core/model.ts';
import { openModel, type ProviderModel } from '../models/open-model.ts';
import { listingOf } from '../models/prices.ts';
import { type Endpoint, type Env, endpointOf, isModelServer } from '../models/providers.ts';
import type { RunSettings } from './settings.ts';

/** `--base-url` is for the run's model, and for any other of the same provider. */
export function endpointFor(id: string, settings: RunSettings, env: Env): Endpoint {
  const isAlike = settings.model?.split('/')[0] === id.split('/')[0];
  const ownUrl = id === settings.fallbackModel && id !== settings.model ? settings.fallbackBaseUrl : undefined;
  return endpointOf(id, ownUrl ?? (isAlike ? settings.baseUrl : undefined), env);
}

/**
 * The recorded settings that still hold for the model `next`. Another provider's key must not go to the old endpoint,
 * unless that is a gateway on this machine.
 */
export function carriedOver(recorded: RunSettings, next: string | undefined): RunSettings {
  const { model = '', baseUrl } = recorded;
  if (next === model) return recorded;
  const isGateway =
    !isModelServer(model) && /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(baseUrl ? new URL(baseUrl).hostname : '');
  const keepsUrl = isGateway || next?.split('/')[0] === model.split('/')[0];
  return {
    ...recorded,
    contextWindow: undefined,
    prices: undefined,
    maxOutputTokens: undefined,
    baseUrl: keepsUrl ? baseUrl : undefined,
  };
}

export function openFromSettings(id: string, settings: RunSettings, env: Env): Promise<ProviderModel> {
  const { contextWindow: window, prices, maxOutputTokens, effort } = settings;
  const particulars = id === settings.model ? { window, prices, maxOutputTokens } : {};
  return openModel(endpointFor(id, settings, env), {
    env,
    effort,
    stallMs: milliseconds(settings.stallTimeout),
    ...particulars,
  });
}

/** What is wrong with either model is reported now, not hours later when the fallback is needed. */
export async function modelsFor(
  settings: RunSettings,
  env: Env,
  own: Model | undefined,
): Promise<(id: string) => Promise<Model>> {
  const named = [settings.model, settings.fallbackModel, settings.compactModel]
    .filter((id) => id !== undefined)
    .filter((id) => id !== own?.id);
  async function check(id: string): Promise<void> {
    const endpoint = endpointFor(id, settings, env);
    const isPriced =
      (id === settings.model && settings.prices) || !settings.maxCost || (await listingOf(endpoint)).cost;
    if (isPriced) return;
    const advice =
      id === settings.model ? 'Give them, as in --prices "{input: 3, output: 15}"' : 'Choose another model';
    throw new UsageError(
      `--max-cost cannot be kept, since the prices of ${id} are not known. ${advice}, or limit steps or time.`,
    );
  }

  for (const id of named) await check(id);

  // A child may name yet another.
  const opened = new Map<string, Promise<Model>>(own ? [[own.id, Promise.resolve(own)]] : []);
  return (id) => {
    const model = opened.get(id) ?? check(id).then(() => openFromSettings(id, settings, env));
    opened.set(id, model);
    return model;
  };
}

/** The HTTP client is loaded when it is first used. */
export function lazyFetch(env: Env): typeof fetch {
  let send: Promise<typeof fetch> | undefined;
  return async (url, init) => {
    send ??= import('../models/http.ts').then(({ fetchFor }) => fetchFor(env));
    return (await send)(url, init);
  };
}
