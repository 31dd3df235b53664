// Sends a model request with `node:http`. Loading any implementation of `fetch` would take a third of a run's startup.
import { once } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { codeOf } from '../util/errors.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** The part of a `Response` that the adapters use. */
export interface HttpResponse {
  ok: boolean;
  status: number;
  statusText: string;
  headers: Iterable<[string, string]> & { get(name: string): string | null | undefined };
  body: ReadableStream<Uint8Array> | null;
}

export interface HttpRequest {
  method?: string;
  /** The names are in lower case, as the AI SDK passes them. */
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

/** Uses no proxy and follows no redirect. It fails with the same error as `fetch`, which the AI SDK recognises. */
export async function sendDirectly(url: URL, init: HttpRequest): Promise<HttpResponse> {
  const { body, ...options } = init;
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const outgoing = request(url, { ...options, timeout: CONNECT_TIMEOUT_MS });
  outgoing.on('timeout', () => {
    // Once connected, silence is judged by the stall timeout.
    if (outgoing.socket?.connecting) outgoing.destroy(new Error('the connection timed out'));
  });
  try {
    const [incoming] = await once(outgoing.end(body), 'response');
    return toResponse(incoming, outgoing);
  } catch (error) {
    init.signal?.throwIfAborted();
    // The server closed an idle connection just as it was reused.
    if (outgoing.reusedSocket && codeOf(error) === 'ECONNRESET') return sendDirectly(url, init);
    throw new TypeError('fetch failed', { cause: error });
  }
}

function toResponse(incoming: IncomingMessage, outgoing: ClientRequest): HttpResponse {
  const { statusCode: status = 0, statusMessage: statusText = '' } = incoming;
  const headers = new Map(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
  // A later error also reaches whoever reads the body. Without a listener here, it would crash the process.
  outgoing.on('error', () => {});
  return { ok: status >= 200 && status < 300, status, statusText, headers, body: ReadableStream.from(incoming) };
}
