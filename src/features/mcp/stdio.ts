// The stdio transport, over a process that the workspace starts. A process that the client library started would
// outlive a run that is killed.
import { type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import type { Channel } from '../../core/workspace.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { unwrapLargeIntegers } from '../../util/large-integers.ts';
import { readMessages } from '../../workspace/process/framing.ts';
import { wrapStructuredContent } from './exact-integers.ts';
import { normalizeResponse } from './normalize.ts';

export function createStdioTransport(channel: Channel): Transport {
  const transport: Transport & { stderr: null; pid: null } = {
    // The client recognises a stdio transport by these two properties.
    stderr: null,
    pid: null,
    async start() {
      // This is not awaited: it goes on until the process ends.
      listen()
        .catch(channel.stop)
        .then(() => transport.onclose?.());
    },
    send: async (message) => channel.send(unwrapLargeIntegers(serializeMessage(message))),
    close: channel.stop,
  };

  async function listen(): Promise<void> {
    for await (const line of readMessages(channel, '\n')) {
      const message = parseJson(wrapStructuredContent(line));
      // Some servers print their logs to stdout. Such lines are skipped.
      if (!isObject(message) || !message.jsonrpc) continue;
      normalizeResponse(message);
      transport.onmessage?.(message as JSONRPCMessage);
    }
  }
  return transport;
}
