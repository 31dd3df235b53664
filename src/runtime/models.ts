// The models of a run, opened from its settings on first use.

import { DEFAULT_MAX_COST } from '../core/budget.ts';
import type { Model } from '../core/model.ts';
import type { UserContext } from '../core/user-context.ts';
import { isLocal, readyWeights } from '../models/local/files.ts';
import { openModel, type ProviderModel } from '../models/open-model.ts';
import { listingOf } from '../models/prices.ts';
import { type Endpoint, type Env, endpointOf, isModelServer } from '../models/providers.ts';
import { scriptedModel } from '../models/scripted.ts';
import type { RunSettings } from '../settings/settings.ts';
import { milliseconds } from '../util/duration.ts';
import { UsageError } from '../util/errors.ts';
import { dollars } from '../util/text.ts';

type Place = Pick<UserContext, 'env' | 'home'>;

/** For an eval of commands alone. */
export const NO_MODEL = 'none';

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

export async function openFromSettings(
  id: string,
  settings: RunSettings,
  { env, home }: Place,
): Promise<ProviderModel> {
  const { contextWindow: window, prices, maxOutputTokens, effort } = settings;
  const particulars = id === settings.model ? { window, prices, maxOutputTokens } : {};
  const options = { env, effort, stallMs: milliseconds(settings.stallTimeout), ...particulars };
  if (isLocal(id)) return (await import('../models/local/model.ts')).openLocal(id, home, options);
  return openModel(endpointFor(id, settings, env), options);
}

export const isOnThisMachine = (id: string): boolean => isLocal(id) || isModelServer(id);

/** A small model copies tags in place of making a call, since its calls are tags too. */
export const notesFor = ({ notes, model = '' }: RunSettings): RunSettings['notes'] =>
  notes ?? (isOnThisMachine(model) ? 'plain' : undefined);

/** The models that the settings name, without the caller's `own`. */
export const modelsNamedIn = (settings: RunSettings, own: Model | undefined): string[] =>
  [...new Set([settings.model, settings.fallbackModel, settings.compactModel, settings.reviewModel])]
    .filter((id) => id !== undefined)
    .filter((id) => id !== own?.id && id !== NO_MODEL);

async function isPriced(id: string, settings: RunSettings, env: Env): Promise<boolean> {
  if (isLocal(id) || id === NO_MODEL || (id === settings.model && settings.prices)) return true;
  return Boolean((await listingOf(endpointFor(id, settings, env))).cost);
}

const adviceOnPrices = (id: string, settings: RunSettings): string =>
  `${id === settings.model ? 'Give them, as in --prices "{input: 3, output: 15}"' : 'Choose another model'}, or limit steps or time.`;

/** A notice for each of these models that the default limit on cost cannot count. */
export async function unknownPrices(ids: string[], settings: RunSettings, { env }: Place): Promise<string[]> {
  const notices: string[] = [];
  for (const id of ids) {
    if (await isPriced(id, settings, env)) continue;
    const effect = `so the limit of ${dollars(DEFAULT_MAX_COST)} does not bound what it costs`;
    notices.push(`The prices of ${id} are not known, ${effect}. ${adviceOnPrices(id, settings)}`);
  }
  return notices;
}

/** What is wrong with either model is reported now, not hours later when the fallback is needed. */
export async function modelsFor(
  settings: RunSettings,
  place: Place,
  own: Model | undefined,
): Promise<(id: string) => Promise<Model>> {
  async function check(id: string): Promise<void> {
    if (isLocal(id)) return void readyWeights(place.home, id);
    endpointFor(id, settings, place.env); // It throws for an unknown provider or a missing key.
    if (!settings.maxCost || (await isPriced(id, settings, place.env))) return;
    throw new UsageError(
      `A limit on cost cannot be kept, since the prices of ${id} are not known. ${adviceOnPrices(id, settings)}`,
    );
  }

  for (const id of modelsNamedIn(settings, own)) await check(id);

  // A child may name yet another.
  const opened = new Map<string, Promise<Model>>(own ? [[own.id, Promise.resolve(own)]] : []);
  opened.set(NO_MODEL, Promise.resolve(scriptedModel([], { id: NO_MODEL })));
  return (id) => {
    const model = opened.get(id) ?? check(id).then(() => openFromSettings(id, settings, place));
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
