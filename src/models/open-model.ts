// Opens a provider's model as a `Model`. A request is converted (messages.ts), sent by the provider's adapter
// (adapters/), collected (stream.ts) and priced (prices.ts). To add a provider, start at providers.ts.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Model, type ModelRequest, noUsage, pricesFrom, type Usage } from '../core/model.ts';
import { estimatePrompt } from '../core/request.ts';
import { formatDuration } from '../util/duration.ts';
import { formatNumber } from '../util/text.ts';
import type { Effort, ProviderAdapter } from './adapter.ts';
import { loadAdapter } from './adapters/index.ts';
import { createFetch, createModelFetch } from './http.ts';
import { toSdkMessages, toSdkTool } from './messages.ts';
import { costAt, listedPrices, loadListing } from './prices.ts';
import { probeServer } from './probe-server.ts';
import type { Endpoint, Env } from './providers.ts';
import { type OmittedContent, repairRequest } from './request-repair.ts';
import { collectStream, type StreamedReply } from './stream.ts';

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
}

export async function openModel(endpoint: Endpoint, options: ModelOptions): Promise<ProviderModel> {
  const { effort, maxOutputTokens, stallMs } = options;
  const prices = options.prices && pricesFrom(options.prices);
  const [listing, served] = await Promise.all([
    loadListing(endpoint),
    endpoint.provider.selfHosted ? probeServer(endpoint, createFetch(options.env), options.window) : undefined,
  ]);
  const knownWindow = served?.window
    ? Math.min(served.window, options.window ?? Infinity)
    : (options.window ?? listing.window);
  const window = knownWindow ?? ASSUMED_WINDOW_TOKENS;
  // The adapter loads in the background, when the run first waits for something else, such as its sandbox.
  const adapter = nextTurn().then(() =>
    loadAdapter({ ...endpoint, fetch: createModelFetch(options.env), window, effort, maxOutputTokens }),
  );
  adapter.catch(() => {}); // The first request throws this error when it awaits the adapter.
  const omitted: OmittedContent = { images: new Set(), reasoning: new Set() };

  /** Sends the request, and again for as long as a rejection can be repaired. */
  async function send(request: ModelRequest): Promise<StreamedReply> {
    if (served?.truncatesSilently && estimatePrompt(request) > window * 0.9) {
      const message = `The request does not fit ${formatNumber(window)} tokens.`;
      return { parts: [], charCount: 0, failure: { kind: 'overflow', window, message } };
    }
    const streamed = await streamReply(await adapter, request, omitted, stallMs);
    if (streamed.failure && repairRequest(streamed.failure, request, omitted)) return send(request);
    return streamed;
  }

  const { cacheMinutes } = endpoint.provider;
  return {
    id: endpoint.id,
    window,
    prices: prices?.input ? prices : listedPrices(listing),
    cacheMs: cacheMinutes === undefined ? undefined : cacheMinutes * 60_000,
    isWindowAssumed: knownWindow === undefined,
    async ask(request) {
      const streamed = await send(request);
      const usage = usageOf(streamed, request);
      const cost = prices ? costAt(prices, usage) : listing.cost?.(usage);
      const { parts, failure } = streamed;
      if (!failure) return { usage, cost, parts };
      return { usage, cost, failure: { ...failure, message: hideKey(failure.message, endpoint.key) } };
    },
  };
}

/** Some providers quote the API key in their error messages. */
function hideKey(message: string, key: string | undefined): string {
  if (!key || key.length < MIN_SECRET_KEY_CHARS) return message;
  return message.replaceAll(key, '[the key]');
}

async function streamReply(
  adapter: ProviderAdapter,
  request: ModelRequest,
  omitted: OmittedContent,
  stallMs: number,
): Promise<StreamedReply> {
  const { run, purpose, signal } = request;
  const prompt = await toSdkMessages(request, adapter, omitted);
  const tools = request.tools.map(toSdkTool);
  const connection = new AbortController();
  const disconnect = (): void => connection.abort();
  const stallTimer = setTimeout(disconnect, stallMs);
  signal.addEventListener('abort', disconnect);
  try {
    signal.throwIfAborted();
    const headers = { 'x-longrein-run': run, 'x-longrein-purpose': purpose };
    const options = { prompt, tools, headers, abortSignal: connection.signal, ...adapter.prepare(prompt, request) };
    const streamed = await collectStream(adapter.model.doStream(options), (chunk) => {
      stallTimer.refresh();
      if (chunk.type === 'text-delta') request.onTextDelta?.('text', chunk.delta);
      if (chunk.type === 'reasoning-delta') request.onTextDelta?.('reasoning', chunk.delta);
    });
    if (!streamed.failure || !connection.signal.aborted) return streamed;
    signal.throwIfAborted();
    const message = `The model sent nothing for ${formatDuration(stallMs)} (--stall-timeout).`;
    return { ...streamed, failure: { kind: 'transient', message } };
  } finally {
    clearTimeout(stallTimer);
    signal.removeEventListener('abort', disconnect);
  }
}

/** If the server reports no usage, or the stream breaks off before it does, the billed tokens are estimated. */
function usageOf({ charCount, usage }: StreamedReply, request: ModelRequest): Usage {
  if (!usage?.inputTokens.total && !charCount) return noUsage();
  const { total, cacheRead = 0, cacheWrite = 0 } = usage?.inputTokens ?? {};
  const input = Math.max(total || estimatePrompt(request), cacheRead + cacheWrite);
  return { input, cacheRead, cacheWrite, output: usage?.outputTokens.total ?? Math.ceil(charCount / 4) };
}
