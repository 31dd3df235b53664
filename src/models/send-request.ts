// Sends one request through an adapter, and gives up on a stream that stays silent.
import { type ModelRequest, noUsage, type Usage } from '../core/model.ts';
import { estimatePrompt } from '../core/request.ts';
import { formatDuration } from '../util/duration.ts';
import type { ProviderAdapter } from './adapter.ts';
import { toSdkMessages, toSdkTool } from './messages.ts';
import type { Adjustments } from './request-repair.ts';
import { collectStream, type StreamedReply } from './stream.ts';

export type SentRequest = Pick<StreamedReply, 'parts' | 'failure' | 'charCount'> & {
  usage: Usage;
  isUsageEstimated?: boolean;
};

export interface SendOptions {
  adapter: ProviderAdapter;
  adjustments: Adjustments;
  headers: Record<string, string>;
  stallMs: number;
  /** Only whether the request is accepted matters, so the connection is closed as soon as the reply begins. */
  isProbe?: boolean;
}

export async function sendRequest(request: ModelRequest, options: SendOptions): Promise<SentRequest> {
  const { adapter, adjustments, stallMs, isProbe } = options;
  const { run, purpose, signal } = request;
  const prompt = await toSdkMessages(request, adapter, adjustments);
  const connection = new AbortController();
  const disconnect = (): void => connection.abort();
  const stallTimer = setTimeout(disconnect, stallMs);
  signal.addEventListener('abort', disconnect);
  try {
    signal.throwIfAborted();
    const response = adapter.model.doStream({
      prompt,
      tools: request.tools.map(toSdkTool),
      headers: { ...options.headers, 'x-longrein-run': run, 'x-longrein-purpose': purpose },
      abortSignal: connection.signal,
      ...adapter.prepare(prompt, request, adjustments),
    });
    const streamed = await collectStream(response, (chunk) => {
      if (isProbe) return disconnect();
      stallTimer.refresh();
      if (chunk.type === 'text-delta') request.onTextDelta?.('text', chunk.delta);
      if (chunk.type === 'reasoning-delta') request.onTextDelta?.('reasoning', chunk.delta);
    });
    const isUsageEstimated = !streamed.failure && !streamed.usage?.inputTokens.total;
    if (!streamed.failure || !connection.signal.aborted)
      return { ...streamed, usage: usageOf(streamed, request), isUsageEstimated };

    signal.throwIfAborted();
    const message = `The model sent nothing for ${formatDuration(stallMs)} (--stall-timeout).`;
    const usage = usageOf(streamed, request, streamed.wasAccepted);
    return { ...streamed, usage, failure: { kind: 'transient', message } };
  } finally {
    clearTimeout(stallTimer);
    signal.removeEventListener('abort', disconnect);
  }
}

/** If the server reports no usage, or the stream breaks off before it does, the billed tokens are estimated. */
function usageOf({ charCount, usage }: StreamedReply, request: ModelRequest, isBilled = false): Usage {
  if (!usage?.inputTokens.total && !charCount && !isBilled) return noUsage();
  const { total, cacheRead = 0, cacheWrite = 0 } = usage?.inputTokens ?? {};
  const input = Math.max(total || estimatePrompt(request), cacheRead + cacheWrite);
  return { input, cacheRead, cacheWrite, output: usage?.outputTokens.total || Math.ceil(charCount / 4) };
}
