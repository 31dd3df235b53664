// Creates the transport to a remote MCP server: streamable HTTP or SSE.
import {
  type OAuthClientProvider,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { RemoteMcpServer } from './config.ts';
import { withExactIntegers } from './exact-integers.ts';
import { normalizeResponse } from './normalize.ts';

export function createRemoteTransport(
  { type, url, headers }: RemoteMcpServer,
  http: typeof fetch,
  authProvider?: OAuthClientProvider,
): Transport {
  const TransportClass = type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
  const transport: Transport = new TransportClass(new URL(url), {
    requestInit: { headers },
    fetch: withExactIntegers(http),
    authProvider,
  });
  const unanswered = new Set<unknown>();

  // The client calls this handler before it parses a message, so the message can still be fixed here.
  transport.onmessage = (message) => {
    normalizeResponse(message);
    if (!('method' in message)) unanswered.delete(message.id);
  };

  // If a tool call's stream ends without a response, the client would wait until its timeout. Closing the transport
  // fails the call at once.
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
