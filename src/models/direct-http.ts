// Sends a model request with `node:http`, which spares a run's start the loading of a proxy-aware `fetch`.
import { once } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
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
  const { body, signal, ...options } = init;
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  signal?.throwIfAborted();
  const outgoing = request(url, { ...options, timeout: CONNECT_TIMEOUT_MS });
  // Given the signal, Node destroys the socket with an error. If the response has just ended, nothing listens for that
  // error any more, and it crashes the process.
  const disconnect = (): void => void outgoing.destroy();
  signal?.addEventListener('abort', disconnect);
  outgoing.on('close', () => signal?.removeEventListener('abort', disconnect));
  outgoing.on('timeout', () => {
    // Once connected, silence is judged by the stall timeout.
    if (outgoing.socket?.connecting) outgoing.destroy(new Error('the connection timed out'));
  });
  try {
    const [incoming] = await once(outgoing.end(body), 'response');
    return await toResponse(incoming, outgoing);
  } catch (error) {
    signal?.throwIfAborted();
    // The server closed an idle connection just as it was reused.
    if (outgoing.reusedSocket && codeOf(error) === 'ECONNRESET') return sendDirectly(url, init);
    throw new TypeError('fetch failed', { cause: error });
  }
}

async function toResponse(incoming: IncomingMessage, outgoing: ClientRequest): Promise<HttpResponse> {
  const { statusCode: status = 0, statusMessage: statusText = '' } = incoming;
  const headers = new Map(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
  // A later error also reaches whoever reads the body. Without a listener here, it would crash the process.
  outgoing.on('error', () => {});
  const body = ReadableStream.from(await decompressed(incoming));
  return { ok: status >= 200 && status < 300, status, statusText, headers, body };
}

/** No compression is asked for, but some gateways pass on what their upstream compressed. */
async function decompressed(incoming: IncomingMessage): Promise<Readable> {
  const encoding = incoming.headers['content-encoding']?.toLowerCase() ?? '';
  if (!['gzip', 'x-gzip', 'deflate', 'br'].includes(encoding)) return incoming;
  const { createBrotliDecompress, createUnzip } = await import('node:zlib');
  // An error reaches the reader through the stream that is returned.
  return pipeline(incoming, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}
