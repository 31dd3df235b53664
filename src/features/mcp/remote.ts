// The transports over HTTP.
import {
  type OAuthClientProvider,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Remote } from './config.ts';
import { mend } from './lenient.ts';

export function transportTo(
  { type, url, headers }: Remote,
  http: typeof fetch,
  authProvider?: OAuthClientProvider,
): Transport {
  const Kind = type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
  const transport: Transport = new Kind(new URL(url), { requestInit: { headers }, fetch: http, authProvider });
  const unanswered = new Set<unknown>();

  // The client passes each message to this handler before it reads it.
  transport.onmessage = (message) => {
    mend(message);
    if (!('method' in message)) unanswered.delete(message.id);
  };

  // Where a call's stream ends for good without the answer, the client would wait on until its deadline.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!('method' in message && 'id' in message && message.method === 'tools/call')) return send(message, options);
    unanswered.add(message.id);
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.();
      if (unanswered.delete(message.id)) void transport.close();
    };
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}
