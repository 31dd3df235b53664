// A request to a model over Node's plain HTTP client. Loading any `fetch` would take a third of a run's start.
import { once } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { codeOf } from '../util/errors.ts';

const CONNECT_MS = 10_000;

/** The part of a `Response` that the adapters use. */
export interface Reply {
  ok: boolean;
  status: number;
  statusText: string;
  headers: Iterable<[string, string]> & { get(name: string): string | null | undefined };
  body: ReadableStream<Uint8Array> | null;
}

export interface Sent {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export async function sendDirectly(url: URL, sent: Sent): Promise<Reply> {
  const { body, ...options } = sent;
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const outgoing = request(url, { ...options, timeout: CONNECT_MS });
  outgoing.on('timeout', () => outgoing.socket?.connecting && outgoing.destroy(new Error('the connection timed out')));
  try {
    const [incoming] = await once(outgoing.end(body), 'response');
    return replyOf(incoming, outgoing);
  } catch (error) {
    sent.signal?.throwIfAborted();
    // The server closed an idle connection just as it was used again.
    if (outgoing.reusedSocket && codeOf(error) === 'ECONNRESET') return sendDirectly(url, sent);
    throw new TypeError('fetch failed', { cause: error });
  }
}

function replyOf(incoming: IncomingMessage, outgoing: ClientRequest): Reply {
  const { statusCode: status = 0, statusMessage: statusText = '' } = incoming;
  const headers = new Map(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
  // The body reports it.
  outgoing.on('error', () => {});
  return { ok: status >= 200 && status < 300, status, statusText, headers, body: ReadableStream.from(incoming) };
}
