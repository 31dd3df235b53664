// The stdio transport, over a process that the workspace owns. The client's own would outlive a run that is killed.
import { type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import type { Channel } from '../../core/workspace.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { messagesOf } from '../../workspace/process/framing.ts';
import { mend } from './lenient.ts';

export function transportOver(channel: Channel): Transport {
  const transport: Transport & { stderr: null; pid: null } = {
    // The client knows a stdio transport by these two.
    stderr: null,
    pid: null,
    start: async () =>
      void listen()
        .catch(channel.stop)
        .then(() => transport.onclose?.()),
    send: async (message) => channel.send(serializeMessage(message)),
    close: channel.stop,
  };

  async function listen(): Promise<void> {
    for await (const line of messagesOf(channel, '\n')) {
      const message = parseJson(line);
      // Servers do print their logs to stdout.
      if (!isObject(message) || !message.jsonrpc) continue;
      mend(message);
      transport.onmessage?.(message as JSONRPCMessage);
    }
  }
  return transport;
}
