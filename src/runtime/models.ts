// Checks the models that a run's settings name, and opens each on first use.

import { type Model, NO_MODEL } from '../core/model.ts';
import type { UserContext } from '../core/user-context.ts';
import { AGENT_AS_MODEL } from '../drivers/acp/contract.ts';
import {
  type Endpoint,
  haveSameProvider,
  isModelServer,
  modelFromKeys,
  modelsFromKeys,
  resolveEndpoint,
} from '../models/endpoint.ts';
import { isLocalModel, requireWeights } from '../models/local/download.ts';
import { openModel, type ProviderModel } from '../models/open-model.ts';
import { loadListing } from '../models/prices.ts';
import type { Env } from '../models/providers.ts';
import { scriptedModel } from '../models/scripted.ts';
import type { RunSettings } from '../settings/settings.ts';
import { parseDuration } from '../util/duration.ts';
import { UsageError } from '../util/errors.ts';

type ModelEnvironment = Pick<UserContext, 'env' | 'home'>;

/** The model where none is named. A run with an `agent` needs one only for reviews, and without a key its agent does those. */
export const defaultModelId = (env: Env, agent: string | undefined): string =>
  agent && !modelsFromKeys(env).length ? AGENT_AS_MODEL : modelFromKeys(env).id;

/** These ids name no provider's model. */
const isPlaceholder = (id: string): boolean => id === NO_MODEL || id === AGENT_AS_MODEL;

/** `--base-url` applies to the run's model, and to any other model of the same provider. */
export function endpointFromSettings(id: string, settings: RunSettings, env: Env): Endpoint {
  const hasSameProvider = haveSameProvider(settings.model, id);
  const fallbackUrl = id === settings.fallbackModel && id !== settings.model ? settings.fallbackBaseUrl : undefined;
  return resolveEndpoint(id, fallbackUrl ?? (hasSameProvider ? settings.baseUrl : undefined), env);
}

/**
 * The recorded settings that still hold when a run changes to the model `next`. Another provider's API key must not be
 * sent to the old endpoint, unless that endpoint is a gateway on this machine.
 */
export function settingsForNextModel(recorded: RunSettings, next: string | undefined): RunSettings {
  const { model = '', baseUrl } = recorded;
  if (next === model) return recorded;
  const isGateway = !isModelServer(model) && isLoopbackUrl(baseUrl);
  const keepsUrl = isGateway || haveSameProvider(next, model);
  return {
    ...recorded,
    contextWindow: undefined,
    prices: undefined,
    maxOutputTokens: undefined,
    baseUrl: keepsUrl ? baseUrl : undefined,
  };
}

function isLoopbackUrl(url: string | undefined): boolean {
  if (!url) return false;
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

export async function openModelFromSettings(
  id: string,
  settings: RunSettings,
  { env, home }: ModelEnvironment,
): Promise<ProviderModel> {
  const { contextWindow: window, prices, maxOutputTokens, effort } = settings;
  const mainModelOptions = id === settings.model ? { window, prices, maxOutputTokens } : {};
  const options = { env, effort, stallMs: parseDuration(settings.stallTimeout), ...mainModelOptions };
  if (isLocalModel(id)) return (await import('../models/local/model.ts')).openLocalModel(id, home, options);
  return openModel(endpointFromSettings(id, settings, env), options);
}

export const isOnThisMachine = (id: string): boolean => isLocalModel(id) || isModelServer(id);

/** A small model writes its tool calls as tags, and tends to imitate tagged notes instead of calling, so it gets plain notes. */
export const defaultNoteStyle = ({ notes, model = '' }: RunSettings): RunSettings['notes'] =>
  notes ?? (isOnThisMachine(model) ? 'plain' : undefined);

/** The models that the settings name, except the one that the library's caller has supplied. */
export const modelsNamedIn = (settings: RunSettings, callersModel: Model | undefined): string[] =>
  [...new Set([settings.model, settings.fallbackModel, settings.compactModel, settings.reviewModel])]
    .filter((id) => id !== undefined)
    .filter((id) => id !== callersModel?.id && !isPlaceholder(id));

async function isPriced(id: string, settings: RunSettings, env: Env): Promise<boolean> {
  if (isLocalModel(id) || isPlaceholder(id) || (id === settings.model && settings.prices)) return true;
  return Boolean((await loadListing(endpointFromSettings(id, settings, env))).cost);
}

const priceAdvice = (id: string, settings: RunSettings): string =>
  `${id === settings.model ? 'Give them, as in --prices "{input: 3, output: 15}"' : 'Choose another model'}, or limit steps or time.`;

/** Returns a notice for each of these models whose cost the default limit cannot count. */
export async function unknownPriceNotices(
  ids: string[],
  settings: RunSettings,
  { env }: ModelEnvironment,
): Promise<string[]> {
  const notices: string[] = [];
  for (const id of ids) {
    if (await isPriced(id, settings, env)) continue;
    const effect = 'so the default limit on cost does not hold for it';
    notices.push(`The prices of ${id} are not known, ${effect}. ${priceAdvice(id, settings)}`);
  }
  return notices;
}

/** Checks all the named models at once, so that a problem is reported now, not hours later when the fallback is needed. */
export async function createModelOpener(
  settings: RunSettings,
  environment: ModelEnvironment,
  callersModel: Model | undefined,
): Promise<(id: string) => Promise<Model>> {
  async function check(id: string): Promise<void> {
    if (isLocalModel(id)) {
      requireWeights(environment.home, id); // It throws if the weights are missing.
      return;
    }
    endpointFromSettings(id, settings, environment.env); // It throws for an unknown provider or a missing key.
    if (!settings.maxCost || (await isPriced(id, settings, environment.env))) return;
    throw new UsageError(
      `A limit on cost cannot be kept, since the prices of ${id} are not known. ${priceAdvice(id, settings)}`,
    );
  }

  for (const id of modelsNamedIn(settings, callersModel)) await check(id);

  const opened = new Map<string, Promise<Model>>();
  if (callersModel) opened.set(callersModel.id, Promise.resolve(callersModel));
  // Each turn puts its own agent in the place of the second.
  for (const id of [NO_MODEL, AGENT_AS_MODEL]) opened.set(id, Promise.resolve(scriptedModel([], { id })));
  return (id) => {
    // A child run may name a model that has not been checked yet.
    const model = opened.get(id) ?? check(id).then(() => openModelFromSettings(id, settings, environment));
    opened.set(id, model);
    return model;
  };
}

/** A `fetch` that loads the HTTP client on first use, to keep it out of the start-up time. */
export function lazyFetch(env: Env): typeof fetch {
  let send: Promise<typeof fetch> | undefined;
  return async (url, init) => {
    send ??= import('../models/http.ts').then(({ createFetch }) => createFetch(env));
    return (await send)(url, init);
  };
}
