// A provider's model behind the `Model` contract.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Model, type ModelRequest, noUsage, pricesFrom, type Usage } from '../core/model.ts';
import { estimatePrompt } from '../core/request.ts';
import { formatDuration } from '../util/duration.ts';
import { grouped } from '../util/text.ts';
import type { Effort, ProviderAdapter } from './adapter.ts';
import { fetchFor, modelFetchFor } from './http.ts';
import { sdkMessages, sdkTool } from './messages.ts';
import { costAt, listingOf, pricesIn } from './prices.ts';
import type { Endpoint, Env } from './providers.ts';
import { type LeftOut, remedy } from './request-repair.ts';
import { type Served, servedWindow } from './served-window.ts';
import { type Gathered, gather } from './stream.ts';

const ASSUMED_WINDOW = 128_000;

const DIALECTS = {
  anthropic: () => import('./adapters/anthropic.ts'),
  responses: () => import('./adapters/responses.ts'),
  google: () => import('./adapters/google.ts'),
  chat: () => import('./adapters/chat.ts'),
};

export interface ModelOptions {
  env: Env;
  stallMs: number;
  window?: number;
  prices?: Parameters<typeof pricesFrom>[0];
  effort?: Effort;
  maxOutputTokens?: number;
}

export interface ProviderModel extends Model {
  isWindowAssumed: boolean;
}

export async function openModel(endpoint: Endpoint, options: ModelOptions): Promise<ProviderModel> {
  const { effort, maxOutputTokens, stallMs } = options;
  const prices = options.prices && pricesFrom(options.prices);
  const [listing, served] = await Promise.all([
    listingOf(endpoint),
    endpoint.provider.selfHosted ? servedWindow(endpoint, fetchFor(options.env), options.window) : ({} as Served),
  ]);
  const known = served.window
    ? Math.min(served.window, options.window ?? Infinity)
    : (options.window ?? listing.window);
  const window = known ?? ASSUMED_WINDOW;
  // The adapter is loaded when the run first waits for something, such as its sandbox.
  const dialect = nextTurn()
    .then(DIALECTS[endpoint.provider.api])
    .then((api) => api.dialect({ ...endpoint, fetch: modelFetchFor(options.env), window, effort, maxOutputTokens }));
  dialect.catch(() => {}); // It is thrown by the first request.
  const leftOut: LeftOut = { images: new Set(), reasoning: new Set() };

  async function exchange(request: ModelRequest): Promise<Gathered> {
    if (served.truncates && estimatePrompt(request) > window * 0.9) {
      return {
        parts: [],
        length: 0,
        failure: { kind: 'overflow', window, message: `The request does not fit ${grouped(window)} tokens.` },
      };
    }
    const gathered = await streamReply(await dialect, request, leftOut, stallMs);
    return gathered.failure && remedy(gathered.failure, request, leftOut) ? exchange(request) : gathered;
  }

  return {
    id: endpoint.id,
    window,
    prices: prices?.input ? prices : pricesIn(listing),
    cacheMs: endpoint.provider.cacheMinutes && endpoint.provider.cacheMinutes * 60_000,
    isWindowAssumed: known === undefined,
    async ask(request) {
      const gathered = await exchange(request);
      const usage = usageOf(gathered, request);
      const cost = prices ? costAt(prices, usage) : listing.cost?.(usage);
      const { parts, failure } = gathered;
      if (!failure) return { usage, cost, parts };
      const isSecret = endpoint.key && endpoint.key.length > 7;
      const message = isSecret ? failure.message.replaceAll(endpoint.key ?? '', '[the key]') : failure.message;
      return { usage, cost, failure: { ...failure, message } };
    },
  };
}

async function streamReply(
  dialect: ProviderAdapter,
  request: ModelRequest,
  leftOut: LeftOut,
  stallMs: number,
): Promise<Gathered> {
  const { run, purpose, signal } = request;
  const prompt = await sdkMessages(request, dialect, leftOut);
  const tools = request.tools.map(sdkTool);
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  const stall = setTimeout(hangUp, stallMs);
  signal.addEventListener('abort', hangUp);
  try {
    signal.throwIfAborted();
    const headers = { 'x-longrein-run': run, 'x-longrein-purpose': purpose };
    const options = { prompt, tools, headers, abortSignal: connection.signal, ...dialect.prepare(prompt, request) };
    const gathered = await gather(dialect.model.doStream(options), (piece) => {
      stall.refresh();
      if (piece.type === 'text-delta') request.onTextDelta?.('text', piece.delta);
      if (piece.type === 'reasoning-delta') request.onTextDelta?.('reasoning', piece.delta);
    });
    if (!gathered.failure || !connection.signal.aborted) return gathered;
    signal.throwIfAborted();
    const message = `The model sent nothing for ${formatDuration(stallMs)} (--stall-timeout).`;
    return { ...gathered, failure: { kind: 'transient', message } };
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', hangUp);
  }
}

/** Where a server reports none, or its stream breaks off first, the tokens that it will bill are estimated. */
function usageOf({ length, usage }: Gathered, request: ModelRequest): Usage {
  if (!usage?.inputTokens.total && !length) return noUsage();
  const { total, cacheRead = 0, cacheWrite = 0 } = usage?.inputTokens ?? {};
  const input = Math.max(total || estimatePrompt(request), cacheRead + cacheWrite);
  return { input, cacheRead, cacheWrite, output: usage?.outputTokens.total ?? Math.ceil(length / 4) };
}
